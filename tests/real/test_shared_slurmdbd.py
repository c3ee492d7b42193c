"""Two sites that hacfg built, of which one keeps its records with the other's slurmdbd."""

import copy
import shutil
from contextlib import contextmanager

import pytest
from attrs import evolve

from hacfg.drill.addresses import AddressTable
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import Failed
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.provision import USER, Provisioner
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, until
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import select_hosts
from hacfg.drill.slurm import accounting, rest
from hacfg.drill.step_log import Status, StepLog
from tests.support import drill
from tests.support.command import run

pytestmark = pytest.mark.live

SITE = """\
site {name} {{ domain = "t.test", os = debian13, network = lan }}
network lan {{ subnet = 10.77.0.0/16 }}
user slurm {{ uid = 450 }}
hardware std {{ cpus = 4, memory = 8GiB }}
role head {{ hosts {name}0 {{ address = 10.77.{net}.1 }} }}
role work {{ hardware = std, hosts {name}1 {{ address = 10.77.{net}.2 }} }}
slurm {{
  version = "24.11", controllers = head, nodes = work, auth = {auth}
  partition all {{ nodes = work }}
  rest {{ hosts = head }}
  accounting {{ {accounting} }}
}}
"""
OWN = 'hosts = head, password_file = "/etc/slurm/db.conf", DbdPort = 7000'
FOREIGN = 'hosts = "main0.t.test:7000"'


def keys_of_both(shop):
    """As an admin makes them: the second site's are copies."""
    assert run(shop.folder, "keys", "main.hac", "--dir", "main").returncode == 0
    refused = run(shop.folder, "keys", "test.hac", "--dir", "test")
    asked = [line.split("/")[1] for line in refused.stdout.splitlines() if line[0] != " "]
    assert (refused.returncode, len(asked)) == (1, 2)
    for name in asked:
        shutil.copy(shop.folder / "main" / name, shop.folder / "test")
    assert run(shop.folder, "keys", "test.hac", "--dir", "test").returncode == 0


@contextmanager
def two_clusters(shop, auth):
    """On one network, and with no stand-in."""
    sites = {"main": (1, OWN), "test": (2, FOREIGN)}
    main, test = (
        drill.built_site(
            shop.write(SITE.format(name=name, net=net, auth=auth, accounting=dbd), f"{name}.hac")
        )
        for name, (net, dbd) in sites.items()
    )
    keys_of_both(shop)
    first, second = select_hosts(main), select_hosts(test)
    own = [host for host in second.hosts if host.folder]
    second = evolve(second, hosts=own, databases=[], addresses=AddressTable(test.site))
    second.addresses.add(first.hosts[0].address, ["main0.t.test"])
    with OuterNamespaces(drill.root()) as namespaces:
        both = Cluster(namespaces, main, evolve(first, hosts=[*first.hosts, *own]))
        clusters = []
        for built, selection in ((main, first), (test, second)):
            clusters.append(cluster := copy.copy(both))
            cluster.hosts = [host for host in both.hosts if host.spec in selection.hosts]
            keys = shop.folder / built.site.name
            cluster.adopt(built, selection, Provisioner(built, selection, keys))
            for host in cluster.hosts:
                host.daemons = set()
        yield clusters


@pytest.mark.parametrize("auth", ["munge", "slurm"])
def test_each_runs_a_job_and_sacct_shows_both(shop, auth):
    step_log = StepLog(drill.NoProgress())
    with two_clusters(shop, auth) as clusters:
        try:
            for cluster in clusters:
                runner = DrillRunner(cluster, step_log)
                runner.boot()
                runner.slurm.run_a_job()
        finally:
            assert not [step for step in step_log.steps if step.status is not Status.PASSED]
        main, test = (cluster.hosts[0] for cluster in clusters)

        def shows_both(host):
            query = ("--allclusters", "--allocations", "--noheader", "--parsable2")
            listed = host.run("sacct", *query, "--format=cluster,nodelist,state", user=USER)
            if sorted(listed.split()) != ["main|main1|COMPLETED", "test|test1|COMPLETED"]:
                raise Failed(listed)

        until(lambda: (shows_both(main), shows_both(test)), JOB_TIMEOUT)

        # slurmdbd calls the other site's controller back with a change, and takes its tokens.
        main.run("sacctmgr", "--immediate", "add", "qos", "brandnew")
        cached = "scontrol show assoc_mgr flags=qos | grep -q QOS=brandnew"
        until(lambda: test.run("sh", "-c", cached), ANSWER_TIMEOUT)
        assert accounting.listed(test, "cluster", "cluster") == ["main", "test"]
        rest.check(test, rest.token_from(test), has_slurmdbd=True)

        # The key that hacfg would otherwise have made.
        if auth == "munge":
            test.run("sh", "-ec", "head -c 128 /dev/urandom >/etc/munge/munge.key")
            test.run("systemctl", "restart", "munge")
            assert not test.attempt("sacctmgr", "show", "cluster")
