"""The copying of user priorities between the managers."""

from collections.abc import Iterator

from attrs import evolve

from hacfg.deployment.htcondor.peers import elections, queues, same_hosts
from hacfg.deployment.paths import is_within, looks_local, normalized
from hacfg.diagnostics import Label, in_words
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.defaults import default
from hacfg.htcondor.endpoints import endpoints
from hacfg.htcondor.master import Daemon
from hacfg.rules.registry import Findings, error, htcondor_rule, warning
from hacfg.rules.reporting import fix_for

_LOST = "user priorities will be lost at a failover"


def _file(daemon: Daemon, *options: str) -> Value | None:
    """The first of these options that is set, or else the accountant's log in SPOOL."""
    spool = daemon.known("SPOOL")
    for value in filter(None, map(daemon.get, options)):
        if value.given:
            return value if value.certain else None
    if not (spool and daemon.config.whole):
        return None
    return evolve(spool, text=f"{spool.text}/Accountantnew.log")


def _can_move_log(config: Config) -> bool:
    return default("ACCOUNTANT_DATABASE_FILE", config.version) is not None


def _files(config: Config) -> tuple[Value | None, Value | None]:
    """What the negotiator writes, and what the replication daemon copies."""
    host = config.master
    negotiator, replication = host.daemons.get("NEGOTIATOR"), host.daemons.get("REPLICATION")
    election = next((it for it in elections(host) if it.had.name == "HAD"), None)
    for_negotiator = election and election.controllee in ("NEGOTIATOR", None)
    if not (negotiator and replication and for_negotiator):
        return None, None
    log = _file(negotiator, *(["ACCOUNTANT_DATABASE_FILE"] if _can_move_log(config) else []))
    return log, _file(replication, "STATE_FILE", "NEGOTIATOR_STATE_FILE")


@htcondor_rule
def replication_incomplete(config: Config) -> Findings:
    """Replication is half set up: HAD and the replication daemon do not work together.

    It needs REPLICATION in DAEMON_LIST, HAD_USE_REPLICATION, and a REPLICATION_LIST with the hosts
    of HAD_LIST in the same order. With another order, or no list, HAD exits.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD
        HAD_USE_REPLICATION = TRUE

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD, REPLICATION
        HAD_USE_REPLICATION = TRUE
    """
    host, option = config.master, "HAD_USE_REPLICATION"
    uses = {election: election.had.flag(option) for election in elections(host)}
    if host.running("REPLICATION") and set(uses.values()) == {False}:
        yield warning(
            f"REPLICATION is in `DAEMON_LIST`, but `{option}` is not true",
            config.span_of(config.get(option, "HAD")),
            consequence=f"HAD will never start a transfer: {_LOST}",
            help=fix_for(config, option, f"set `{option} = TRUE`"),
            option=option,
        )
    for election in (each for each, is_on in uses.items() if is_on):
        listed = election.had.get("REPLICATION_LIST")
        if host.lists_all and not host.running("REPLICATION"):
            yield error(
                f"`{option}` is true, but REPLICATION is not in `DAEMON_LIST`",
                config.span_of(election.had.get(option)),
                related=(Label(config.span, "the daemons"),),
                consequence=_LOST,
                help="add REPLICATION to `DAEMON_LIST`, and set `REPLICATION_LIST`",
                option="DAEMON_LIST",
            )
        if same_hosts(election.candidates, endpoints(listed)) is False:
            yield error(
                "`REPLICATION_LIST` does not have the hosts of `HAD_LIST` in the same order",
                config.span_of(listed),
                related=(Label(config.span_of(election.listed), "the managers"),),
                consequence="HAD pairs the two by position, and exits or gives up replication",
                help=fix_for(config, "REPLICATION_LIST", "list the same hosts in the same order"),
                option="REPLICATION_LIST",
            )


@htcondor_rule
def wrong_file_replicated(config: Config) -> Findings:
    """STATE_FILE is not the file in which the negotiator keeps user priorities.

    The standby gets a copy of something else, and takes over with no history of usage. The
    negotiator's file is ACCOUNTANT_DATABASE_FILE; before 9.0.6 it is always in SPOOL.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD, REPLICATION
        STATE_FILE = $(SPOOL)/Accountant.log

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD, REPLICATION
        STATE_FILE = $(SPOOL)/Accountantnew.log
    """
    log, copied = _files(config)
    if log and copied and not is_within(copied.text, log.text):
        per_release = config.get("ACCOUNTANT_DATABASE_FILE") and not _can_move_log(config)
        yield (warning if per_release and not config.version_is_given else error)(
            f"`STATE_FILE` is {copied.text}, but the negotiator writes {log.text}",
            config.span_of(copied, log),
            related=(Label(log.span, f"from `{log.name}`"),) if log.given else (),
            consequence=_LOST,
            help=fix_for(config, "STATE_FILE", f"set `STATE_FILE = {normalized(log.text)}`"),
            option="STATE_FILE",
        )


def _shared_folders(config: Config) -> Iterator[tuple[str, Label]]:
    """The spool of a queue that fails over, and storage that several managers mount."""
    site, election = config.image.site, next(elections(config.master))
    if site:
        managers = site.hosts_named(entry.host for entry in election.candidates)
        for storage in site.storage:
            if len(managers & storage.mounted_on) > 1:
                yield storage.path, Label(storage.at["path"], "the managers all mount this")
        return
    for queue in queues(config):
        spool = queue.daemon.known("SPOOL")
        if spool and spool.given and not looks_local(spool.text):
            yield spool.text, Label(spool.span, "the queue's hosts share this")


@htcondor_rule
def replicated_state_shared(config: Config) -> Findings:
    """The replicated accountant log, or the replication daemon's SPOOL, is on shared storage.

    This follows from moving SPOOL for a schedd that fails over. Both replication daemons then use
    one `Version` file, and the standby's exits in a loop. If only the log is local, priorities are
    lost at a failover; if it is shared too, two negotiators that overlap both write it.

    Bad:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD, REPLICATION
        MASTER_HA_LIST = SCHEDD
        SPOOL = /shared/spool

    Good:

        ==> ha.conf
        DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD, REPLICATION
        MASTER_HA_LIST = SCHEDD
        SPOOL = /shared/spool
        ACCOUNTANT_DATABASE_FILE = /var/spool/condor/Accountantnew.log
        STATE_FILE = $(ACCOUNTANT_DATABASE_FILE)
        REPLICATION.SPOOL = /var/spool/condor
    """
    log, copied = _files(config)
    if not (log or copied):
        return
    mover = "ACCOUNTANT_DATABASE_FILE" if _can_move_log(config) else "NEGOTIATOR.SPOOL"
    spool = config.master.daemons["REPLICATION"].known("SPOOL") if config.whole else None
    paths = {"STATE_FILE": copied, mover: log, "REPLICATION.SPOOL": spool}
    for folder, why in _shared_folders(config):
        shared = {name: it for name, it in paths.items() if it and is_within(it.text, folder)}
        if not shared:
            continue
        effect = "the managers will overwrite each other's user priorities"
        if "REPLICATION.SPOOL" in shared:
            effect = "the standby's replication daemon will exit in a loop, and "
            effect += "two negotiators may write the same file" if mover in shared else _LOST
        fix = f"put {in_words(f'`{name}`' for name in paths)} on each manager's own disk"
        if config.image.generated:
            fix = "keep the managers' `SPOOL` on their own disks"
        yield error(
            f"{in_words(f'`{name}`' for name in shared)} must not be on the shared {folder}",
            config.span_of(*shared.values()),
            related=(why,),
            consequence=effect,
            help=fix,
            option=next(iter(shared)),
        )
