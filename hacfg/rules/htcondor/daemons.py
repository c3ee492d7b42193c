"""What the master starts, and how it treats each daemon."""

import re

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import described, hosts_of
from hacfg.diagnostics import Label, did_you_mean, in_words
from hacfg.htcondor.config import Config, split
from hacfg.htcondor.defaults import default
from hacfg.htcondor.master import STANDARD, MasterHost
from hacfg.htcondor.names import CATALOG
from hacfg.model.version import Version
from hacfg.rules.registry import Findings, error, htcondor_rule, rule, warning

_RESTART = "MASTER_NEW_BINARY_RESTART"


@htcondor_rule
def daemon_without_program(config: Config) -> Findings:
    """A name in DAEMON_LIST has no option of that name to give its program.

    The master exits at once, and so starts no daemon at all. The name is misspelt, belongs to
    another release, or is a daemon of your own.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, STARTD, MONITOR

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, STARTD, MONITOR
        MONITOR = /usr/local/sbin/monitor
    """
    host = config.master
    for name in config.daemons if host.lists_all else ():
        if config.get(name, "MASTER"):
            continue
        releases = (Version("8.2"), Version("8.8"), CATALOG.newest)
        per_release = any(default(name, version) for version in releases)
        listed = config.get("DAEMON_LIST", "MASTER")
        if not (listed and name in split(listed.text.upper())):
            listed = config.get("MASTER_HA_LIST", "MASTER")
        option = listed.name if listed else "DAEMON_LIST"
        fix = f"set `{name}` to its program, or take it off the list"
        yield (warning if per_release and not config.version_is_given else error)(
            f"`{name}` is in `{option}`, but no option of that name gives its program",
            config.span_of(listed),
            consequence="the master will exit without starting any daemon",
            help=did_you_mean(name, STANDARD - {*config.daemons}, fix),
            option=option,
        )


@htcondor_rule
def not_daemoncore(config: Config) -> Findings:
    """DC_DAEMON_LIST has a program that is not one of HTCondor's.

    The master takes it for one built on DaemonCore: it expects keep-alive messages, and sends it
    signals as commands. `DC_DAEMON_LIST = $(DAEMON_LIST)` is the usual way to get there.

    Bad:

        ==> pool.conf
        AGENT = /usr/local/sbin/agent
        DAEMON_LIST = MASTER, AGENT
        DC_DAEMON_LIST = + AGENT

    Good:

        ==> pool.conf
        AGENT = /usr/local/sbin/agent
        DAEMON_LIST = MASTER, AGENT
    """
    value = config.known("DC_DAEMON_LIST", "MASTER")
    for name in split(value.text.upper().replace("+", " ")) if value else ():
        daemon, program = config.master.daemons.get(name), config.known(name, "MASTER")
        if not (daemon and program) or daemon.kind:
            continue
        if not re.search(r"condor[_-][^/\\]*$", program.text):
            yield warning(
                f"`DC_DAEMON_LIST` has {name}, whose program is not one of HTCondor's",
                config.span_of(value),
                related=(Label(config.span_of(program), "its program"),),
                consequence="the master will expect keep-alives, and send signals as commands",
                help="list only daemons built on DaemonCore, or leave `DC_DAEMON_LIST` unset",
                option="DC_DAEMON_LIST",
            )


@htcondor_rule
def dc_daemon_list_replaced(config: Config) -> Findings:
    """DC_DAEMON_LIST does not start with `+`, and leaves out a daemon of HTCondor's that runs.

    The value replaces a built-in list, which `$(DC_DAEMON_LIST)` does not hold. The master then
    starts that daemon as a plain program, with no command port. From 25.13, and 25.0.13, the value
    always adds to the list.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, SCHEDD, SCHEDD2
        SCHEDD2 = $(SCHEDD)
        DC_DAEMON_LIST = $(DC_DAEMON_LIST) SCHEDD2

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, SCHEDD, SCHEDD2
        SCHEDD2 = $(SCHEDD)
        DC_DAEMON_LIST = +SCHEDD2
    """
    value = config.known("DC_DAEMON_LIST", "MASTER")
    appends = config.version.at_least("25.0.13" if config.version.series == (25, 0) else "25.13")
    if not (value and config.whole) or value.text[0] == "+" or appends:
        return
    daemons, listed = config.master.daemons, split(value.text.upper())
    # The master also knows a daemon by a program that it shares with a listed one.
    covered = {"MASTER", *listed, *(daemons[name].kind for name in listed if name in daemons)}
    if missing := [name for name in daemons if name in STANDARD and name not in covered]:
        yield warning(
            f"`DC_DAEMON_LIST` replaces the built-in list, and lacks {in_words(missing)}",
            config.span_of(value),
            consequence="the master will give them no command port, and not notice if they hang",
            help="start the value with `+`, and list only your own daemons",
            option="DC_DAEMON_LIST",
        )


def _restart_mode(host: MasterHost) -> str | None:
    value = host.config.known(_RESTART, "MASTER")
    return value.text.upper() if value else None


@rule
def peaceful_restart_partial(deployment: Deployment) -> Findings:
    """Execute hosts wait for their jobs before they restart for an upgrade, but a schedd does not.

    A graceful restart of the schedd takes its shadows down, so the jobs that the execute hosts
    were waiting for can be lost all the same.

    Bad:

        ==> ap1: pool.conf
        CONDOR_HOST = cm1
        use ROLE : Submit
        ==> n1: pool.conf
        CONDOR_HOST = cm1
        use ROLE : Execute
        MASTER_NEW_BINARY_RESTART = PEACEFUL

    Good:

        ==> ap1: pool.conf
        CONDOR_HOST = cm1
        use ROLE : Submit
        MASTER_NEW_BINARY_RESTART = PEACEFUL
        ==> n1: pool.conf
        CONDOR_HOST = cm1
        use ROLE : Execute
        MASTER_NEW_BINARY_RESTART = PEACEFUL
    """
    for pool in deployment.pools:
        peaceful = next((h for h in pool.running("STARTD") if _restart_mode(h) == "PEACEFUL"), None)
        abrupt = [h for h in pool.running("SCHEDD") if _restart_mode(h) in ("GRACEFUL", "FAST")]
        if peaceful and not pool.running("SCHEDD"):
            deployment.caveats.skip(f"{_RESTART} on the schedds' hosts, which were not given")
        if peaceful and abrupt:
            first = abrupt[0].config
            yield warning(
                f"`{_RESTART}` is PEACEFUL on execute hosts, but not on {described(*abrupt)}",
                peaceful.config.span_of(peaceful.config.get(_RESTART, "MASTER")),
                related=(Label(first.span_of(first.get(_RESTART, "MASTER")), "the schedd's host"),),
                consequence="an upgrade there restarts the schedd, which can kill running jobs",
                help=f"set `{_RESTART} = PEACEFUL` where the schedds run too",
                hosts=hosts_of(abrupt),
                option=_RESTART,
            )
