"""Applies a site's QOS and accounts with the tree's own script, and tests what they keep out."""

from contextlib import suppress

from attrs import evolve

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, PermanentFailure, Skipped
from hacfg.drill.retry import JOB_TIMEOUT, until
from hacfg.drill.slurm.commands import Job
from hacfg.slurm.accounts.declared import Declared, admitted_accounts
from hacfg.slurm.accounts.script import script

_TIMEOUT = 1800


def declared_in(built: BuiltSite) -> Declared:
    return Declared.in_config(built.deployment.slurm_of("slurmctld"))


def are_declared(built: BuiltSite) -> bool:
    return bool(declared_in(built).file)


def apply(controller: DrillHost, built: BuiltSite, *flags: str) -> list[str]:
    """The commands that it sent."""
    if not are_declared(built):
        return []
    said = controller.run("sh", "-s", "--", *flags, feed=script().encode(), limit=_TIMEOUT)
    return [line for line in said.splitlines() if line.startswith("sacctmgr ")]


def finish(controller: DrillHost, built: BuiltSite) -> None:
    """Sets the limits that had to wait for slurmctld to register their TRES."""
    if waiting := {line.name.text for line, _, _ in declared_in(built).registered_tres()}:
        apply(controller, built, "-s", ",".join(sorted(waiting)))


def check_applied(controller: DrillHost, built: BuiltSite) -> None:
    if lacking := apply(controller, built, "-n"):
        raise Failed(f"it still takes `{lacking[0]}`")


def check_outsider(client: DrillHost, built: BuiltSite) -> str:
    """The user asks for a partition under an account of theirs that it does not admit."""
    config = built.deployment.slurm_of("slurmctld")
    assert config
    declared, ways = Declared.in_config(config), [access for access, _ in built.slurm_partitions]
    partitions = {each.name: each for each in config.partitions}
    for way in ways if declared.of("account") else ():
        admitted = set(admitted_accounts(declared, config, partitions[way.partition]))
        if other := next((it for it in ways if it.account not in admitted), None):
            outsider = evolve(other, partition=way.partition, minutes=1)
            try:
                job = Job.submit(client, outsider, "true")
            except Failed as refusal:
                if "account" not in str(refusal).lower():
                    raise
            else:
                _check_kept_waiting(client, job)
            return f"{other.account} may not use {way.partition}"
    raise Skipped("no partition keeps out an account that another admits")


def _check_kept_waiting(client: DrillHost, job: Job) -> None:
    """As it is without EnforcePartLimits."""

    def has_its_reason() -> None:
        state, reason = job.state(client)
        if state != "PENDING" or "account" not in reason.lower():
            kind = Failed if state == "PENDING" else PermanentFailure
            raise kind(f"job {job.number} of an outsider is {state} ({reason})")

    try:
        until(has_its_reason, JOB_TIMEOUT, client)
    finally:
        with suppress(Failed):
            job.cancel(client)
