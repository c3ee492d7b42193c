"""Lists in which a name silently has no effect."""

from hacfg.diagnostics import Label, in_words
from hacfg.htcondor.config import Config
from hacfg.rules.registry import Findings, htcondor_rule, warning

# A list, the option that each name in it needs, and what is lost without it.
_LISTS = (
    ("SUBMIT_REQUIREMENT_NAMES", "SUBMIT_REQUIREMENT_{}", "the requirement is not enforced"),
    ("JOB_TRANSFORM_NAMES", "JOB_TRANSFORM_{}", "no job is transformed by it"),
    ("STARTD_CRON_JOBLIST", "STARTD_CRON_{}_EXECUTABLE", "the job never runs"),
    ("SCHEDD_CRON_JOBLIST", "SCHEDD_CRON_{}_EXECUTABLE", "the job never runs"),
)
_ROLES = {
    "ROLE:CENTRALMANAGER": ("COLLECTOR", "NEGOTIATOR"),
    "ROLE:SUBMIT": ("SCHEDD",),
    "ROLE:EXECUTE": ("STARTD",),
}


@htcondor_rule
def listed_but_undefined(config: Config) -> Findings:
    """A submit requirement, a job transform or a cron job is listed, but never defined.

    The daemon passes over it, so a policy that seems to be in force is not.

    Bad:

        ==> pool.conf
        SUBMIT_REQUIREMENT_NAMES = SmallJobs
        SUBMIT_REQUIREMENT_SmallJob = RequestCpus <= 8

    Good:

        ==> pool.conf
        SUBMIT_REQUIREMENT_NAMES = SmallJobs
        SUBMIT_REQUIREMENT_SmallJobs = RequestCpus <= 8
    """
    # With any prefix, and even to nothing, which is how one is switched off.
    assigned = {each.key.rpartition(".")[2] for each in config.definitions}
    for name, pattern, loss in _LISTS if config.whole else ():
        listed = config.get(name)
        for item in listed.items or () if listed and listed.given else ():
            needed = pattern.format(item)
            if listed and needed.upper() not in assigned and not config.get(needed):
                yield warning(
                    f"`{name}` has `{item}`, but `{needed}` is not set",
                    listed.span,
                    consequence=loss,
                    help=f"set `{needed}`, or take `{item}` out of the list",
                    option=name,
                )


@htcondor_rule
def role_erased(config: Config) -> Findings:
    """A plain `DAEMON_LIST =` wipes out the daemons that an earlier `use ROLE` added.

    A role only appends to the list, and condor_config.local is read after config.d.

    Bad:

        ==> role.conf
        use ROLE: Execute
        ==> condor_config.local
        DAEMON_LIST = MASTER, SCHEDD

    Good:

        ==> role.conf
        use ROLE: Execute
        ==> condor_config.local
        DAEMON_LIST = $(DAEMON_LIST), SCHEDD
    """
    lists = [each for each in config.definitions if each.key == "DAEMON_LIST" and each.given]
    in_effect = config.chains.get("DAEMON_LIST", [])
    value = config.get("DAEMON_LIST", "MASTER")
    for role in lists if value and value.certain else ():
        daemons = _ROLES.get((role.metaknob or "").upper().replace(" ", ""), ())
        lost = [daemon for daemon in daemons if daemon not in config.daemons]
        if lost and role.certain and role not in in_effect:
            yield warning(
                f"this `DAEMON_LIST` drops {in_words(lost)}, which `use {role.metaknob}` added",
                in_effect[0].raw.span,
                related=(Label(role.name.span, "the role"),),
                help="start the value with `$(DAEMON_LIST)`, or delete the `use` line",
                option="DAEMON_LIST",
            )
