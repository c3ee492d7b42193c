"""Real daemons talk on the network that they are given, and ssh on the hosts' own."""

from functools import partial

import pytest

from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, together, until
from tests.support import drill
from tests.support.networks import (
    ACCOUNTING,
    BOTH,
    CLOSED,
    HOSTS,
    IPV6,
    N2_LACKS_IT,
    POOL,
    SLURM,
    edited,
)
from tests.support.preflight import Outcome, only
from tests.support.rolling import admin_of

CONFIGLESS = "slurm { configless = true }\n"
NEWEST = (("debian13", "debian14"), ("24.11", "26.05"), ("23.9", "25.14"))


def unplug_first_network(cluster, *hosts):
    for host in hosts:
        cluster.set_cable(host, plugged=False, bridge=0)


def connects(host, address, port):
    return bool(host.attempt("bash", "-c", ': >"/dev/tcp/$0/$1"', address, str(port), limit=3))


def callers(host, port):
    lines = host.run("ss", "-Htn", "state", "established", f"sport = :{port}").splitlines()
    return {line.split()[-1].rpartition(":")[0] for line in lines}


def run_pool_job(runner, worker):
    (route,) = runner.htcondor.pool.routes
    route.submit(["/usr/bin/id"], [worker]).wait(worker)
    assert f"Running job as user {USER}" in worker.read("/var/log/condor/StarterLog.slot1_1")


@pytest.mark.live
@pytest.mark.parametrize("edits", [(), IPV6, NEWEST], ids=["ipv4", "ipv6", "newest"])
def test_both_schedulers_work_with_the_first_network_unplugged(shop, edits):
    site = shop.write(edited(HOSTS + BOTH + ACCOUNTING + CONFIGLESS, *edits))
    with drill.running(site) as (cluster, runner):
        login, node = (drill.named(cluster, name) for name in ("login1", "n1"))
        assert connects(login, "head1", 6817)
        unplug_first_network(cluster, *cluster.hosts)
        assert not connects(login, "head1", 6817)

        def run_slurm_job():
            node.run("systemctl", "restart", "slurmd")  # it must fetch its files again
            assert sorted(login.run("srun", "-N2", "hostname", user=USER).split()) == ["n1", "n2"]
            until(lambda: login.run("sh", "-c", "sacct -a | grep COMPLETED"), ANSWER_TIMEOUT)

        together([run_slurm_job, partial(run_pool_job, runner, node)])


@pytest.mark.live
@pytest.mark.parametrize("edits", [(), IPV6], ids=["ipv4", "ipv6"])
def test_a_pool_uses_the_network_between_the_hosts_that_have_it(shop, edits):
    site = shop.write(edited(HOSTS, CLOSED, N2_LACKS_IT, *edits) + POOL)
    with drill.running(site) as (cluster, runner):
        head, inside, outside = (drill.named(cluster, name) for name in ("head1", "n1", "n2"))
        (further,) = map(str, head.spec.further.values())
        assert (connects(inside, further, 9618), connects(outside, further, 9618)) == (True, False)
        assert callers(head, 9618) & {"10.10.1.1", "10.10.1.2"} == {"10.10.1.2"}
        unplug_first_network(cluster, inside)
        together(partial(run_pool_job, runner, worker) for worker in (inside, outside))


CERTIFICATE = """
cd /etc/condor
openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=head1.t.test
echo AUTH_SSL_SERVER_CERTFILE = $PWD/cert.pem >>condor_config.local
echo AUTH_SSL_SERVER_KEYFILE = $PWD/key.pem >>condor_config.local
"""


@pytest.mark.live
def test_a_manager_advertises_one_address_and_passes_for_its_certificate(shop):
    site = shop.write(HOSTS + POOL + "htcondor { auth = [fs, idtokens, ssl] }")
    with drill.installed(site) as cluster:
        head, node = (drill.named(cluster, name) for name in ("head1", "n1"))
        head.run("ip", "address", "add", "2001:db8::1/64", "dev", "eth0", "nodad")
        head.run("sh", "-ec", CERTIFICATE)
        node.write("/tmp/ca.pem", head.read("/etc/condor/cert.pem").encode())
        head.start("condor")
        by_ssl = ("_CONDOR_AUTH_SSL_CLIENT_CAFILE=/tmp/ca.pem",)
        by_ssl += ("_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=SSL",)
        by_ssl += ("_CONDOR_SEC_CLIENT_AUTHENTICATION=REQUIRED",)
        ping = (*by_ssl, "condor_ping", "-type", "collector", "READ")
        until(lambda: node.run("env", *ping), ANSWER_TIMEOUT)
        assert not node.attempt("env", "_CONDOR_COLLECTOR_HOST=10.20.0.1", *ping)
        assert "addrs=10.20.0.1-9618&" in head.read("/var/log/condor/.master_address")


@pytest.mark.live
def test_the_playbook_needs_only_the_first_network(tmp_path):
    with admin_of(tmp_path, HOSTS + SLURM) as admin:
        assert not admin.hosts.seat.attempt("ssh", "10.20.0.1", "true")
        admin.play()
        login = admin.hosts["login1"]
        assert login.run("srun", "printenv", "SLURM_SRUN_COMM_HOST", user=USER) == "10.20.0.9\n"


def test_a_power_cut_takes_every_link(shop):
    with drill.installed(shop.write(HOSTS + SLURM)) as cluster:
        login, head = (drill.named(cluster, name) for name in ("login1", "head1"))

        def refusing():
            """The addresses at which the host answers, if only to say that nothing listens."""
            script = 'timeout 1 bash -c ": >/dev/tcp/$0/1"'
            tries = {a: login.attempt("sh", "-c", script, a) for a in ("10.10.0.1", "10.20.0.1")}
            return [address for address, done in tries.items() if "refused" in done.errors]

        assert refusing() == ["10.10.0.1", "10.20.0.1"]
        cluster.cut_power(head)
        assert refusing() == []
        cluster.restore_power(head)
        assert until(lambda: refusing() == ["10.10.0.1", "10.20.0.1"] or login.run("false"), 30)


def test_preflight_finds_a_missing_address_and_a_wrong_route(shop):
    script = shop.build(HOSTS + SLURM).text("preflight.sh").encode()
    with drill.installed(shop.site) as cluster:
        node = drill.named(cluster, "n2")

        def remarks():
            done = node.attempt("sh", "-s", "--", *only("host"), feed=script)
            return Outcome(done.status, done.output, done.errors).remarks

        assert remarks() == []
        node.run("ip", "route", "replace", "10.20.0.1", "dev", "eth0")
        assert remarks() == [
            "warning 10.20.0.1 is reached from 10.10.1.2; wanted from an address in 10.20.0.0/16"
        ]
        node.run("ip", "route", "delete", "10.20.0.1")
        node.run("ip", "address", "flush", "dev", "eth1")
        assert [each.partition(";")[0] for each in remarks()] == [
            "FAIL this host has 10.10.1.2",
            "FAIL no route leads to 10.20.0.1",
        ]
