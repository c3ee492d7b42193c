"""slurmrestd, on the packages of each release."""

import json
import re
from contextlib import contextmanager
from functools import partial

import pytest

from hacfg.drill.hosts.rootfs import installed
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, together, until
from hacfg.drill.slurm import rest
from hacfg.drill.slurm.accounting import start_database, start_slurmdbd
from hacfg.drill.step_log import StepLog
from hacfg.native.secrets import PASSWORD
from tests.support import drill
from tests.support.preflight import Outcome, only
from tests.support.programs import require
from tests.support.slurm import FORKY, RELEASES, TRIXIE

pytestmark = pytest.mark.live

SITE = """\
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head1 { address = 10.77.0.1 } }
role work { hardware = std, hosts n1 { address = 10.77.1.1 } }
slurm {
  version = "24.11", controllers = head, nodes = work
  partition all { nodes = work }
}
"""
ALONE = "role api { hosts api1 { address = 10.77.0.5 } }\nslurm { rest { hosts = api } }\n"
ACCOUNTING = 'slurm { accounting { hosts = head, password_file = "/etc/slurm/db.conf" } }\n'


def root_of(release):
    has_them = installed(release.root).keys() >= {"slurmrestd", "slurmdbd"}
    require(has_them, f"slurmrestd and slurmdbd in {release.root}, which .ci/make-roots adds")
    return release.root


def running(shop, release, text):
    root_of(release)
    return drill.running(shop.write(release.adopt(text)))


@contextmanager
def without_slurmd(shop, release, text):
    """That of 22.05 cannot do without cgroups, which the hosts lack."""
    with drill.powered_off(shop.write(release.adopt(text)), on_root=root_of(release)) as cluster:
        together(partial(cluster.install, host) for host in cluster.hosts)
        for host in cluster.hosts:
            host.start("munge")
        head = drill.named(cluster, "head1")
        if config := cluster.built.deployment.slurm_of("slurmdbd"):
            start_database(head, config, cluster.provisioner.secret(PASSWORD))
            start_slurmdbd([head], StepLog(drill.NoProgress()))
        head.start("slurmctld")
        until(lambda: head.run("sinfo"), ANSWER_TIMEOUT, head)
        drill.named(cluster, "api1").start("slurmrestd")
        yield cluster


def own_token(host):
    return host.run("scontrol", "token", user=USER).strip().partition("=")[2]


def body_of(answer):
    """slurmrestd sends a stray header after it."""
    length = int(re.search(r"(?i)Content-Length: (\d+)", answer)[1])
    return answer.partition("\r\n\r\n")[2][:length]


def account_of_slurmrestd(host):
    pid = host.run("systemctl", "show", "--value", "--property=MainPID", "slurmrestd").strip()
    return int(host.run("ps", "-o", "uid=", pid))


@pytest.mark.parametrize("accounting", ["", ACCOUNTING], ids=["alone", "with-slurmdbd"])
@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_it_answers_with_a_token_and_refuses_without(shop, release, accounting):
    with without_slurmd(shop, release, SITE + ALONE + accounting) as cluster:
        api, node = drill.named(cluster, "api1"), drill.named(cluster, "n1")
        token = own_token(node)
        version = until(
            lambda: rest.check(api, token, has_slurmdbd=bool(accounting)), ANSWER_TIMEOUT, api
        )
        path = f"/slurm/{version}/partitions"
        status, answer = rest.get(node, api, path, token)
        partitions = json.loads(body_of(answer))["partitions"]
        assert (status, [each["name"] for each in partitions]) == (200, ["all"])
        status, answer = rest.get(node, api, path)
        assert (status, '"all"' in answer) == (401, False)

        assert account_of_slurmrestd(api) not in (0, int(api.run("id", "-u", "slurm")))
        for host in (api, node):
            assert not host.attempt("test", "-e", "/etc/slurm/jwt_hs256.key")


@pytest.mark.parametrize("release", [TRIXIE, FORKY], ids=str)
def test_on_a_configless_node_without_munge_with_a_low_port_and_a_declared_account(shop, release):
    more = """
        user slurmrestd { uid = 471 }
        slurm { auth = slurm, configless = true, rest { hosts = n1, port = 80 } }
    """
    with running(shop, release, SITE + more) as (cluster, _):
        node = drill.named(cluster, "n1")
        until(lambda: rest.check(node, own_token(node), has_slurmdbd=False), ANSWER_TIMEOUT, node)
        assert account_of_slurmrestd(node) == 471


def test_a_file_of_the_sites_keeps_it_to_its_own_host(shop):
    shop.write("SLURMRESTD_LISTEN=127.0.0.1:6820\n", "restd.env")
    more = 'file "/etc/default/slurmrestd" { source = "restd.env", hosts = api }\n'
    with running(shop, TRIXIE, SITE + ALONE + more) as (cluster, _):
        api = drill.named(cluster, "api1")
        until(lambda: rest.check(api, own_token(api), has_slurmdbd=False), ANSWER_TIMEOUT, api)
        listening = api.run("ss", "--no-header", "--listening", "--tcp", "--numeric").split()
        assert [word for word in listening if word.endswith(":6820")] == ["127.0.0.1:6820"]


def test_preflight_passes_and_then_names_the_packages_that_are_missing(shop):
    with running(shop, TRIXIE, SITE + ALONE) as (cluster, _):

        def failures(name):
            command = ("sh", "-s", "--", *only("software", "secrets", "accounts", "ports"))
            done = drill.named(cluster, name).attempt(
                *command, feed=cluster.built.files["preflight.sh"]
            )
            return Outcome(done.status, done.output, done.errors).lines("FAIL")

        assert failures("api1") == failures("head1") == []
        for name in ("api1", "head1"):
            script = "rm /usr/sbin/slurmrestd /usr/lib/*/slurm*/auth_jwt.so"
            drill.named(cluster, name).run("sh", "-ec", script)
        assert any("slurmrestd is not installed" in line for line in failures("api1"))
        (failure,) = failures("head1")
        assert "auth_jwt.so" in failure
