"""A host with a real slurmdbd, on which a site's QOS and accounts are applied."""

from contextlib import contextmanager

from hacfg.drill.hosts import libmariadb
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.accounts.script import script
from tests.support.programs import require
from tests.support.sites import ONE_CONTROLLER
from tests.support.slurm import Host

ACCOUNTING = 'slurm { accounting { hosts = head1, password_file = "/etc/slurm/dbpass.conf" } }\n'
SITE = ONE_CONTROLLER + ACCOUNTING


def site(blocks):
    return f"{SITE}slurm {{\n{blocks}\n}}\n"


@contextmanager
def database(release, built):
    """The site's head1, where all but slurmctld runs."""
    require((release.root / "usr/sbin/slurmdbd").exists(), "a root that `.ci/make-roots` made anew")
    with Host(release.root, "head1") as host:
        machine = host.machine
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        host.know({"head1": "10.77.0.1"})
        if "munge" in host.install(built):
            host.start("munge")
        if libmariadb.may_kill_slurmdbd(release.root):
            libmariadb.replace(machine)
        machine.start("mariadb")
        grant = "GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED BY 'only-for-tests';"
        host.run("mariadb", feed=grant)
        host.start("slurmdbd")
        until(lambda: machine.run("sacctmgr", "show", "cluster"), ANSWER_TIMEOUT, machine)
        yield host


def apply(host, built, *arguments):
    """With the one command of the docs."""
    folder = built.folders["head1"]
    host.write(f"/etc/slurm/{ACCOUNTS_CONF}", built.text(f"{folder}/etc/slurm/{ACCOUNTS_CONF}"))
    return host.attempt("sh", "-s", "--", *arguments, feed=script())


def sql(host, query):
    flags = ("--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4")
    return host.run("mariadb", *flags, "slurm_acct_db", feed=query)
