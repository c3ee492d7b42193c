"""The parallel universe: execute hosts name the one schedd that may claim them for it."""

import re

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.access_lists import Access
from hacfg.deployment.htcondor.dedicated import is_name, schedd_names, scheduler_of
from hacfg.deployment.htcondor.peers import Peers, hosts_of
from hacfg.diagnostics import closest
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.master import MasterHost
from hacfg.htcondor.security import EXECUTE_SIDE
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning
from hacfg.rules.reporting import fix_for

_OPTION, _PREFIX = "DedicatedScheduler", "dedicatedscheduler@"
_IDLE = "parallel jobs will stay idle, with no hold and no message"


@htcondor_rule
def dedicated_scheduler_unadvertised(config: Config) -> Findings:
    """DedicatedScheduler is set, but is not in STARTD_ATTRS.

    The slots do not carry it, so the schedd finds none for its parallel jobs. Often a later
    assignment of STARTD_ATTRS has replaced the one that had it.

    Bad:

        ==> pool.conf
        use ROLE : Execute
        DedicatedScheduler = "DedicatedScheduler@ap1.demo.test"

    Good:

        ==> pool.conf
        use ROLE : Execute
        DedicatedScheduler = "DedicatedScheduler@ap1.demo.test"
        STARTD_ATTRS = $(STARTD_ATTRS), DedicatedScheduler
    """
    value = scheduler_of(config.master)
    if not (value and config.whole):
        return
    keys = (key for key in config.last if re.fullmatch(r"(?:.*[._])?STARTD_(?:ATTRS|EXPRS)", key))
    for listed in filter(None, (config.get(key, "STARTD") for key in keys)):
        if not listed.certain or _OPTION.upper() in split(listed.text.upper()):
            return
    yield error(
        f"`{_OPTION}` is set, but is not in `STARTD_ATTRS`",
        value.span,
        consequence=_IDLE,
        help=f"after every other assignment, add `STARTD_ATTRS = $(STARTD_ATTRS), {_OPTION}`",
        option="STARTD_ATTRS",
    )


def _meant(pool: Peers, host: MasterHost, wanted: str, names: list[str]) -> tuple[str | None, bool]:
    """The schedd that a wrong name stands for, and whether it is sure to be wrong."""
    if f"{wanted}@" in names:
        return f"{wanted}@", True
    target = pool.find(wanted.rpartition("@")[2], host)
    own = [name for name in schedd_names(target) if name] if target else []
    if target and target.lists_all:
        return next(iter(own or names), None), True
    return closest(wanted, names), False


@rule
def dedicated_scheduler_unknown(deployment: Deployment) -> Findings:
    """DedicatedScheduler is not `"DedicatedScheduler@"` followed by the name of a schedd.

    Parallel jobs stay idle, and nothing says why. The name is the schedd's, which need not be its
    host's: that of a schedd that fails over keeps its final `@`.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, SCHEDD, STARTD
        SCHEDD_NAME = queue@
        DedicatedScheduler = "DedicatedScheduler@queue"

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, SCHEDD, STARTD
        SCHEDD_NAME = queue@
        DedicatedScheduler = "DedicatedScheduler@queue@"
    """
    for pool in deployment.pools:
        if not any(map(scheduler_of, pool.hosts)):
            continue
        found = [name for host in pool.running("SCHEDD") for name in schedd_names(host)]
        names = [name for name in found if name]
        for host in pool.hosts:
            value = scheduler_of(host)
            quoted = re.fullmatch(r'"([^"]+)"', value.text) if value and value.certain else None
            if not (value and quoted):
                continue
            text = quoted[1].lower()
            wanted = text.removeprefix(_PREFIX)
            if wanted == text:
                problem, meant, sure = f"does not start with `{_OPTION}@`", wanted, True
            elif wanted in ("", "full.host.name"):  # the second is the packaged example's
                problem, meant, sure = "names no schedd", next(iter(names), "SCHEDD-NAME"), True
            elif None in found or not names or any(is_name(wanted, name) for name in names):
                continue
            else:
                guess, sure = _meant(pool, host, wanted, names)
                problem = f"names `{wanted}`, which is none of the pool's schedds"
                meant = guess or names[0]
            yield (error if sure else warning)(
                f"`{_OPTION}` {problem}",
                value.span,
                consequence=_IDLE if sure else f"unless another host runs it, {_IDLE}",
                help=fix_for(host.config, _OPTION, f'write `"{_OPTION}@{meant}"`'),
                hosts=hosts_of([host]),
                option=_OPTION,
            )


@rule
def parallel_transfer_denied(deployment: Deployment) -> Findings:
    """A parallel job's shadow does not take files from all the hosts of the job.

    The shadow lets in the first host by itself. The others arrive as `execute-side@matchsession`,
    which a list of the pool's users does not cover. A job that transfers files is then evicted as
    it starts, again and again.

    Bad:

        ==> pool.conf
        use ROLE : Submit
        use ROLE : Execute
        DedicatedScheduler = "DedicatedScheduler@$(FULL_HOSTNAME)"
        ALLOW_WRITE = *@demo.test
        ALLOW_DAEMON = condor@demo.test
        ALLOW_ADMINISTRATOR = root@demo.test

    Good:

        ==> pool.conf
        use ROLE : Submit
        use ROLE : Execute
        DedicatedScheduler = "DedicatedScheduler@$(FULL_HOSTNAME)"
        ALLOW_WRITE = *@demo.test
        ALLOW_DAEMON = condor@demo.test
        ALLOW_ADMINISTRATOR = root@demo.test
        ALLOW_WRITE_SHADOW = $(ALLOW_WRITE), execute-side@matchsession
    """
    for pool in deployment.pools:
        for host in pool.running("SCHEDD") if any(map(scheduler_of, pool.hosts)) else ():
            policy = host.config.policy("SHADOW")
            access = Access.of(policy, "WRITE")
            by_match = policy.flag("SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION")
            if by_match and access.value and not access.may_admit(EXECUTE_SIDE):
                yield warning(
                    f"`{access.option}` lacks {EXECUTE_SIDE}, which parallel jobs need",
                    access.value.span,
                    consequence="a job that transfers files to a second host is evicted at once",
                    help=f"add {EXECUTE_SIDE} to `ALLOW_WRITE_SHADOW`, with `$(ALLOW_WRITE)`",
                    hosts=hosts_of([host]),
                    option=access.option,
                )
