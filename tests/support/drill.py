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
from functools import partial

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster
from hacfg.drill.errors import Stopped
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.rootfs import DEBIAN_13, release_for
from hacfg.drill.retry import together
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import select_hosts
from hacfg.drill.step_log import Status, StepLog
from tests.support.programs import require
from tests.support.sites import ROOT, compiled_of

HOSTS = ROOT / "tests/real/drills/hosts.hac"


class NoProgress:
    def say(self, _):
        pass

    began = ended = say


def root(release=DEBIAN_13):
    folder = release.folder
    require(os.name == "posix" and os.geteuid() == 0, "root, to make namespaces")
    require(folder.is_dir(), f"{folder}, which .ci/make-roots or a first drill makes")
    return folder


def built_site(site):
    return BuiltSite.of(compiled_of(site))


@contextmanager
def powered_off(site, every_host=False, on_root=None):
    built = built_site(site)
    selection = select_hosts(built, built.site.facts if every_host else ())
    with OuterNamespaces(on_root or root(release_for(selection.systems))) as namespaces:
        yield Cluster(namespaces, built, selection)


@contextmanager
def installed(site):
    with powered_off(site) as cluster:
        together(partial(cluster.install, host) for host in cluster.hosts)
        yield cluster


@contextmanager
def running(site):
    step_log = StepLog(NoProgress())
    with powered_off(site) as cluster:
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
    with powered_off(site) as cluster, suppress(Stopped):
        runner = DrillRunner(cluster, step_log)
        runner.boot()
        yield runner, step_log


def named(cluster, name):
    (host,) = (host for host in cluster.hosts if host.name == name)
    return host
