"""The order in which to bring hosts from one state to the other, with the commands for it."""

from collections.abc import Iterator
from pathlib import Path

from hacfg.native.effect import Action
from hacfg.plan.change import Kind, hosts_in
from hacfg.plan.rollout.htcondor import HTCondorRollout
from hacfg.plan.rollout.installing import InstallSteps
from hacfg.plan.rollout.shell import in_words
from hacfg.plan.rollout.slurm import SlurmRollout
from hacfg.plan.rollout.work import Step, Work, step


def rollout(work: Work, source: Path, output: Path) -> Iterator[Step]:
    installer = InstallSteps(work, source, output)
    schedulers = (SlurmRollout(work), HTCondorRollout(work))
    yield from installer.make_secrets()
    for each in schedulers:
        yield from each.drain()
    yield from _by_hand(work)
    yield from installer.install()
    yield from _system(work)
    for each in schedulers:
        yield from each.restart()
    yield from step(
        "Stop munge where it is no longer needed",
        work.shell.on(work.stopping("munge"), "systemctl disable --now munge"),
    )
    yield from installer.finish()


def _by_hand(work: Work) -> Iterator[Step]:
    servers = work.old.running("slurmctld") | work.old.running("slurmdbd")
    for change in work.changes:
        hosts = in_words(change.hosts)
        if change.kind is Kind.ADDRESS:
            yield Step(f"Give {hosts} the address {change.new}, on the host and in DNS", [])
        elif change.kind is Kind.SOFTWARE and change.name == "os":
            backs_up = change.hosts & servers
            note = "Take hosts that back each other up one at a time." if backs_up else ""
            yield Step(f"Install {change.new} on {hosts}", [], note)
        elif change.kind is Kind.ACCOUNT and change.old and change.new:
            note = "Stop its daemons first, and hand it its files afterwards."
            yield Step(f"Give the account {change.name} {change.new} on every host", [], note)


def _system(work: Work) -> Iterator[Step]:
    on = work.shell.on
    rereading = {
        "/etc/systemd/": "systemctl daemon-reload",
        "/etc/tmpfiles.d/": "systemd-tmpfiles --create",
        "/etc/sysctl.d/": "sysctl --system",
    }
    files = [change for change in work.changes if change.kind is Kind.FILE]
    commands = (
        on(hosts_in(each for each in files if each.name.startswith(folder)), command)
        for folder, command in rereading.items()
    )
    yield from step("Have the system read its new files", *commands)
    restarting = work.needing(Action.RESTART, "munge")
    yield from step(
        "Restart munge" if restarting else "Start munge",
        work.shell.upgrade(work.upgrading("munge"), "*munge*"),
        on(restarting, "systemctl restart munge"),
        on(work.starting("munge"), "systemctl enable munge && systemctl restart munge"),
    )
