"""HAD, the daemon that elects one negotiator among the managers: is it set up to do so?"""

import re
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import described, elections, hosts_of, locks
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.endpoints import endpoints
from hacfg.htcondor.master import MasterHost
from hacfg.rules.registry import Findings, error, htcondor_rule, rule
from hacfg.rules.reporting import fix_for

_SHARES = [f"NEGOTIATOR_{what}_CONSTRAINT" for what in ("SLOT", "SUBMITTER", "JOB")]


def _erased(config: Config, daemon: str) -> Iterator[Label]:
    """The assignments to DAEMON_LIST that had a daemon, and that a later one wipes out."""
    for each in config.definitions:
        lost = each.key == "DAEMON_LIST" and each.given and each not in config.chains[each.key]
        if lost and daemon in split(each.raw.text.upper()):
            yield Label(each.raw.span, f"{daemon} is listed here, but that is replaced later")


def _lacks_had(host: MasterHost) -> bool:
    """Whether it is in HAD_LIST and runs a negotiator, with no HAD to elect it."""
    config = host.config
    candidates = endpoints(config.get("HAD_LIST", "HAD"))
    runs = host.lists_all and config.runs("NEGOTIATOR") and not host.running("HAD")
    listed = any(host.is_called(it.host) for it in candidates) or not config.image.site
    return runs and len(candidates) > 1 and listed and _is_uncontrolled(host)


def _is_uncontrolled(host: MasterHost) -> bool:
    """Whether its negotiator has no lock, no controller and no constraint."""
    config = host.config
    locked = any(lock.daemon.name == "NEGOTIATOR" for lock in locks(config))
    shared_out = any(config.get(name, "NEGOTIATOR") for name in _SHARES)
    return not (locked or shared_out or config.get("MASTER_NEGOTIATOR_CONTROLLER", "MASTER"))


@htcondor_rule
def had_not_started(config: Config) -> Findings:
    """A manager is set up for HAD, but HAD is not in its DAEMON_LIST.

    If HAD is named as a controller, the master refuses to start. If not, every manager runs a
    negotiator. Often `ha.conf` appends HAD, and `condor_config.local`, which is read later,
    assigns the list anew.

    Bad:

        ==> ha.conf
        DAEMON_LIST = $(DAEMON_LIST), HAD
        MASTER_NEGOTIATOR_CONTROLLER = HAD
        ==> condor_config.local
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR

    Good:

        ==> ha.conf
        DAEMON_LIST = $(DAEMON_LIST), HAD
        MASTER_NEGOTIATOR_CONTROLLER = HAD
        ==> condor_config.local
        DAEMON_LIST = $(DAEMON_LIST), COLLECTOR, NEGOTIATOR
    """
    host, daemons = config.master, config.get("DAEMON_LIST", "MASTER")
    for name in host.daemons if host.lists_all else ():
        value = config.known(f"MASTER_{name}_CONTROLLER", "MASTER")
        if not value or value.text in host.daemons:
            continue
        controller = value.text.upper()
        fix = f"add {controller} to the last assignment of `DAEMON_LIST`"
        yield error(
            f"`{value.name}` names {value.text}, which is not in `DAEMON_LIST`",
            config.span_of(daemons, value),
            related=(Label(value.span, "its controller"), *_erased(config, controller)),
            consequence="the master will refuse to start",
            help=f"write `{controller}`, in capitals" if controller in host.daemons else fix,
            option="DAEMON_LIST",
        )
    if _lacks_had(host):
        listed = Label(config.span_of(config.get("HAD_LIST", "HAD")), "the managers")
        yield error(
            "`HAD_LIST` is set, but HAD is not in `DAEMON_LIST`",
            config.span_of(daemons),
            related=(listed, *_erased(config, "HAD")),
            consequence="there is no election, so this negotiator runs beside the others",
            help="add HAD to `DAEMON_LIST`, and set `MASTER_NEGOTIATOR_CONTROLLER = HAD`",
            option="DAEMON_LIST",
        )


@htcondor_rule
def had_not_in_control(config: Config) -> Findings:
    """HAD runs, but the master has not put the negotiator under its control.

    A boot looks right, since HAD stops the spare negotiator within a second. But `condor_on` on
    the standby starts a second one, which stays. And if the daemon that HAD is to control is not
    in DAEMON_LIST, the winner of an election has nothing to start.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        MASTER_NEGOTIATOR_CONTROLLER = HAD
    """
    host = config.master
    if not host.lists_all and config.get("HAD_LIST", "HAD"):
        config.image.caveats.skip("whether HAD is fully set up: some config files were not given")
    for election in elections(host) if host.lists_all else ():
        name, had = election.controllee, election.had.name
        span = config.span_of(election.had.get("HAD_CONTROLLEE"))
        if not name or not re.fullmatch(r"\w+", name):
            continue
        option = f"MASTER_{name}_CONTROLLER"
        if name not in host.daemons:
            fix = f"add {name} to `DAEMON_LIST`, or correct `HAD_CONTROLLEE`"
            yield error(
                f"{had} is to control {name}, which is not in `DAEMON_LIST`",
                span,
                related=tuple(_erased(config, name)),
                consequence="when this host wins the election, it will have nothing to start",
                help=fix_for(config, "HAD_CONTROLLEE", fix),
                option="HAD_CONTROLLEE",
            )
        elif not config.get(option, "MASTER"):
            yield error(
                f"{had} is to control {name}, but `{option}` is not set",
                span,
                consequence="`condor_on` on the standby starts a second one, which stays",
                help=fix_for(config, option, f"set `{option} = {had}`"),
                option=option,
            )


@rule
def several_negotiators(deployment: Deployment) -> Findings:
    """Several hosts of one pool each run a negotiator, and nothing elects one.

    They hand out the same slots, and each keeps user priorities of its own. Negotiators that
    divide the pool by a constraint, such as NEGOTIATOR_SLOT_CONSTRAINT, are left alone.

    Bad:

        ==> cm1, cm2: pool.conf
        CONDOR_HOST = cm1, cm2
        use ROLE : CentralManager

    Good:

        ==> cm1: pool.conf
        CONDOR_HOST = cm1, cm2
        use ROLE : CentralManager
        ==> cm2: pool.conf
        CONDOR_HOST = cm1, cm2
        DAEMON_LIST = MASTER, COLLECTOR
    """
    for pool in deployment.pools:
        running = [host for host in pool.hosts if host.lists_all and host.config.runs("NEGOTIATOR")]
        elected = [host for host in running if host.running("HAD")]
        others = (host for host in running if not host.running("HAD"))
        free = [host for host in others if _is_uncontrolled(host) and not _lacks_had(host)]
        if not free or len(hosts_of(free + elected)) < 2:
            continue
        rivals = [*free[1:], *elected][:1]
        yield error(
            f"{described(*free, *elected)} each run a negotiator for the same pool",
            free[0].config.span,
            f"no HAD controls the one on {described(*free)}",
            related=tuple(Label(host.config.span, f"on {described(host)}") for host in rivals),
            consequence="they will match the same slots, each with its own user priorities",
            help="keep NEGOTIATOR in `DAEMON_LIST` on one host, or elect one with `HAD_LIST`",
            hosts=hosts_of(free),
            option="DAEMON_LIST",
        )
