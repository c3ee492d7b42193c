"""A site works behind firewalls that open only the ports in its README."""

import re

import pytest

from hacfg.compiler import compile_site
from hacfg.deployment.layout import Layout
from hacfg.deployment.listener import ANY
from hacfg.drill.cluster import Cluster
from hacfg.drill.retry import together
from hacfg.output.overview.ports import openings_of
from tests.support.drill import HOSTS, named, running

pytestmark = pytest.mark.live

# No port is the usual one, and none is left to the kernel, whose range would hide a missing row.
SITE = f"""
site t {{ domain = "t.test", os = debian13, network = lan, failover = 40s }}
{HOSTS.read_text()}
role database {{ hosts db1 {{ address = 10.77.0.31 }} }}

htcondor {{
  version = "23.9", managers = head1, execute = work, port = 9700
  queue main {{ hosts = head, spool = "/shared/spool", auth_dir = "/shared/auth", clients = login }}
  IN_LOWPORT = 20000, IN_HIGHPORT = 20200
}}
allow manager-not-redundant {{ reason = "this site is about ports" }}
slurm {{
  version = "24.11", controllers = head, state = "/shared/state", nodes = work, clients = login
  accounting {{ hosts = db1, password_file = "/etc/slurm/dbpass.conf", DbdPort = 7019 }}
  partition all {{ nodes = work }}
  SlurmctldPort = 7017, SlurmdPort = 7018, SrunPortRange = "61001-62000"
}}
allow cores-claimed-twice {{ reason = "one node will do" }}
"""
FIREWALL = """
table inet readme {{
    chain input {{
        type filter hook input priority 0; policy drop
        iifname lo accept
        ct state established,related accept
        {}
    }}
}}
"""


def rules_for(host, cluster, openings):
    for opening in (each for each in openings if host in cluster.among(each.servers.hosts)):
        ports = "32768-60999" if opening.ports == ANY else opening.ports
        for caller in cluster.among(opening.callers.hosts):
            for protocol in ("tcp", "udp")[: 1 + opening.udp]:
                yield f"ip saddr {caller.spec.address} {protocol} dport {ports} accept"


def test_the_ports_in_the_readme_are_listened_on_and_are_enough(shop, monkeypatch):
    compiled = compile_site(shop.write(SITE))
    openings, install = openings_of(Layout(compiled.site, compiled.deployment)), Cluster.install

    def install_with_firewall(cluster, host):
        install(cluster, host)
        rules = FIREWALL.format("\n".join(rules_for(host, cluster, openings)))
        assert host.attempt("nft", "-f", "-", feed=rules.encode()).status == 0

    monkeypatch.setattr(Cluster, "install", install_with_firewall)
    with running(shop.site) as (cluster, runner):
        together(scheduler.run_every_kind_of_job for scheduler in runner.schedulers)
        assert "n1" in named(cluster, "login1").run("srun", "--chdir=/", "hostname")
        for host in ("head1", "head2"):  # as root, and one of them is the standby
            assert "Schedd: main@" in named(cluster, host).run("condor_q")
        listening = {
            host: set(re.findall(r":([0-9]+) ", host.run("ss", "-Hltn"))) for host in cluster.hosts
        }
        fixed = [opening for opening in openings if opening.ports.isdigit()]
        assert {opening.ports for opening in fixed} == {"7017", "7018", "7019", "9619", "9700"}
        for opening in fixed:
            hosts = cluster.among(opening.servers.hosts)
            assert any(opening.ports in listening[host] for host in hosts), opening.purpose
