"""The drill's own hosts, for tests that run their own commands on them.

with installed(shop.write(text)) as cluster:      # booted and provisioned; no daemon runs yet
    host = named(cluster, "head1")
    host.run("id", "slurm")                       # the output; raises Failed unless it succeeds
    done = host.attempt("sh", "-s", feed=script)  # .status, .output, .errors
    host.write("/etc/x", b"...", "root", 0o600)
    host.start("munge")

with running(shop.write(text)) as (cluster, runner):  # every daemon serves
    ...
"""

import os
from contextlib import contextmanager, suppress

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import Stopped
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.rootfs import cache_folder
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import select_hosts
from hacfg.drill.step_log import Status, StepLog
from tests.support.programs import require
from tests.support.sites import ROOT, compiled_of

HOSTS = ROOT / "tests/real/drills/hosts.hac"
_SYSTEMCTL = ROOT / "tests/real/ansible/systemctl"


class NoProgress:
    def say(self, _):
        pass

    began = ended = say


def root():
    folder = cache_folder() / "debian13"
    require(os.name == "posix" and os.geteuid() == 0, "root, to make namespaces")
    require(folder.is_dir(), f"{folder}, which .ci/make-roots or a first drill makes")
    return folder


def built_site(site):
    return BuiltSite.of(compiled_of(site))


@contextmanager
def _cluster(site):
    built = built_site(site)
    with OuterNamespaces(root()) as namespaces:
        yield Cluster(namespaces, built, select_hosts(built))


@contextmanager
def installed(site):
    with _cluster(site) as cluster:
        for host in cluster.hosts:
            cluster.install(host)
        yield cluster


@contextmanager
def running(site):
    step_log = StepLog(NoProgress())
    with _cluster(site) as cluster:
        runner = DrillRunner(cluster, step_log)
        try:
            runner.boot()
            yield cluster, runner
        except Stopped:
            failed = [step for step in step_log.steps if step.status is Status.FAILED]
            raise AssertionError(failed) from None


@contextmanager
def with_step_log(site):
    """A booted cluster, for steps whose outcome the test reads in the step log."""
    step_log = StepLog(NoProgress())
    with _cluster(site) as cluster, suppress(Stopped):
        runner = DrillRunner(cluster, step_log)
        runner.boot()
        yield runner, step_log


def give_systemctl(host):
    """A fake systemctl, whose daemons get the drill's environment."""
    host.write("/usr/bin/systemctl", _SYSTEMCTL.read_bytes(), mode=0o755)
    settings = "".join(f"{name}={value}\n" for name, value in host.overlay.environment.items())
    host.write("/etc/stand-in.env", settings.encode())


def named(cluster, name):
    (host,) = (host for host in cluster.hosts if host.name == name)
    return host
