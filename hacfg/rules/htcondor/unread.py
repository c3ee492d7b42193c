"""Lines that no daemon reads: on the wrong host, with the wrong prefix, or with an unknown name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import described
from hacfg.diagnostics import Label, in_words
from hacfg.htcondor import defaults, typos
from hacfg.htcondor.config import Config, Definition, Origin
from hacfg.htcondor.definitions import DETECTED
from hacfg.htcondor.families import unprefixed
from hacfg.htcondor.misnamed_lists import misnamed_lists
from hacfg.htcondor.names import CATALOG, Names
from hacfg.htcondor.readers import HOST_DAEMON, readers_of, readers_of_line, runs_any
from hacfg.htcondor.usage import plain
from hacfg.rules.dead_lines import DeadLines, dead_on_all_hosts, labels_of, names_of, setting
from hacfg.rules.registry import Findings, htcondor_rule, rule, warning

# Daemons that few pools run, and the daemon beside which each usually does.
_USUAL_HOST = dict.fromkeys(("DEFRAG", "ROOSTER", "GANGLIAD", "METRICD"), "NEGOTIATOR")
_USUAL_HOST["JOB_ROUTER"] = "SCHEDD"
# How HTCondor's own names begin, and a site's own rarely do.
_OPTION_LIKE = re.compile(
    r"(?:COLLECTOR|NEGOTIATOR|SCHEDD|SHADOW|STARTD|STARTER|MASTER|DEFRAG|JOB_ROUTER|DAGMAN|SEC"
    r"|SUBMIT|SYSTEM|GROUP|CGROUP|CCB|HAD|FLOCK|PREEMPTION|CONCURRENCY|DOCKER|SINGULARITY|APPTAINER"
    r"|ALLOW|DENY|AUTH|ENABLE|USE|WANT|MAX|JOB|QUEUE|CLAIM|PERIODIC|PRIORITY|REQUEST|ACCOUNTING|LVM"
    r"|NUM_SLOTS?|SLOTS?[0-9]*)_\w+"
)
_MOST_UNKNOWN = 100  # each takes a search of the catalog


def _own_lines(config: Config) -> list[Definition]:
    """The last for each name, if it is the user's and sets something."""
    return [it for it in config.last.values() if it.source is Origin.FILE and it.raw.text]


def _unreferenced(config: Config, lines: list[Definition]) -> list[Definition]:
    mentioned = typos.mentioned(config) if lines else frozenset()
    return [it for it in lines if mentioned.isdisjoint((it.key, unprefixed(it.key), plain(it.key)))]


def _programs(readers: tuple[str, ...]) -> str:
    names = ("condor_submit" if it == "SUBMIT" else f"the {it.lower()}" for it in readers)
    return in_words(names, "or")


def _marks(config: Config, line: Definition) -> list[tuple[str, str]]:
    """What shows a line to be one that other hosts get too. A template may fill in its value."""
    file = PurePath(line.name.span.source.name).name
    return [setting(line)] if config.image.generated else [setting(line), (line.key, file)]


def _misplaced(deployment: Deployment, configs: list[Config]) -> Findings:
    site = deployment.site
    is_guest = bool(site and site.htcondor and site.htcondor.managers.foreign)
    delivered: dict[tuple[str, ...], set[tuple[str, str]] | None] = {}

    def settings_of(readers: tuple[str, ...]) -> set[tuple[str, str]] | None:
        """The lines on the hosts that run one of these. None if some may be out of sight."""
        hosts = [config for config in configs if runs_any(config, readers) is not False]
        if not all(config.whole for config in hosts):
            return None
        if not (hosts or is_guest):  # the other daemons of a guest are not the site's
            usual = tuple(_USUAL_HOST[each] for each in readers if each in _USUAL_HOST)
            if len(usual) < len(readers) or not any(runs_any(it, usual) for it in configs):
                return None
        return {mark for it in hosts for line in it.definitions for mark in _marks(it, line)}

    for config in configs:
        stray = defaultdict(list)
        for line in _own_lines(config):
            readers = readers_of_line(line.key)
            # Any name that ends in _LIMIT may be a concurrency limit, but only with a number.
            is_other = config.usage.names.is_guessed(line.key) and not line.raw.text.isdigit()
            if runs_any(config, readers) is False and not is_other:
                if readers not in delivered:
                    delivered[readers] = settings_of(readers)
                there = delivered[readers]
                if there is not None and there.isdisjoint(_marks(config, line)):
                    stray[HOST_DAEMON[readers[0]]].append(line)
        for daemon, found in stray.items():
            lines = _unreferenced(config, found)
            hosts = [each.master for each in configs if each.master.running(daemon)]
            # A list that has lost the daemon is another rule's.
            if not lines or (not hosts and daemon in _listed_daemons(config)):
                continue
            fix = f"add {daemon} to the `DAEMON_LIST` of one host, and give that host the setting"
            yield warning(
                f"no daemon on the hosts that get {names_of(lines)} reads "
                + ("them" if lines[1:] else "it"),
                lines[0].name.span,
                f"this is for {_programs(readers_of_line(lines[0].key))}",
                related=labels_of(lines, "and so is this"),
                consequence="the setting has no effect",
                help=f"set it on {described(*hosts)}" if hosts else fix,
                hosts=tuple(
                    host
                    for each, first in deployment.htcondor_alike.items()
                    if first is config
                    for host in each.image.hosts
                ),
                option=lines[0].name.text,
            )


def _listed_daemons(config: Config) -> set[str]:
    lists = (it.raw.text for it in config.definitions if it.key == "DAEMON_LIST")
    return typos.words_in(" ".join(lists))


@rule
def option_on_wrong_host(deployment: Deployment) -> Findings:
    """An option is set only on hosts where no daemon reads it.

    A daemon reads its own host's files, so a negotiator's policy on an access point does nothing.
    A line that also reaches a host which reads it is normal, as one file often goes to all hosts.
    In native files this needs those of such a host to be given too, except for the options of a
    daemon that few pools run, such as the defrag daemon or the job router.

    Bad:

        htcondor { version = "24.0", managers = head1, submit = login, execute = work }
        htcondor { on login { PRIORITY_HALFLIFE = 3600 } }

    Good:

        htcondor { version = "24.0", managers = head1, submit = login, execute = work }
        htcondor { on head1 { PRIORITY_HALFLIFE = 3600 } }
    """
    firsts = deployment.htcondor_alike
    for pool in deployment.pools:
        yield from _misplaced(
            deployment, list(dict.fromkeys(map(firsts.__getitem__, pool.configs)))
        )


@htcondor_rule
def wrong_prefix(config: Config) -> Findings:
    """An option has the prefix of a daemon, or of a slot, that does not read it.

    Only the daemon that a prefix names sees the line. Jobs are set up by the starter and not by the
    startd, and only what the startd reads can differ from slot to slot.

    Bad:

        ==> pool.conf
        STARTD.USER_JOB_WRAPPER = /usr/local/bin/wrapper

    Good:

        ==> pool.conf
        STARTER.USER_JOB_WRAPPER = /usr/local/bin/wrapper
    """
    wrong = {}
    for line in _own_lines(config):
        name = unprefixed(line.key)
        if name != line.key:
            meant = line.key.partition(".")[0]
        elif plain(name) != name and "." not in name and not config.usage.names.pattern_of(name):
            meant, name = "STARTD", plain(name)
        else:
            continue
        readers = readers_of(name)
        if readers and meant in (*HOST_DAEMON, "MASTER") and meant not in readers:
            wrong[line] = name, readers
    for line in _unreferenced(config, list(wrong)):
        name, readers = wrong[line]
        yield warning(
            f"nothing reads `{line.name.text}`: `{name}` is for {_programs(readers)}",
            line.name.span,
            consequence="the line has no effect",
            help=f"write `{line.name.text[-len(name) :]}` with no prefix",
            option=line.name.text,
        )


@htcondor_rule
def hidden_by_prefix(config: Config) -> Findings:
    """An option is set anew, but its only reader has an earlier value under its own prefix.

    `SCHEDD.X` beats `X` in the schedd, whichever comes last.

    Bad:

        ==> 10-site.conf
        SCHEDD.MAX_JOBS_RUNNING = 100
        ==> 90-local.conf
        MAX_JOBS_RUNNING = 5000

    Good:

        ==> 10-site.conf
        MAX_JOBS_RUNNING = 100
        ==> 90-local.conf
        MAX_JOBS_RUNNING = 5000
    """
    seen: dict[str, Definition] = {}
    for line in (each for each in config.in_effect if each.certain):
        seen[line.key] = line
        readers = readers_of(line.key) if line.key in config.macros.prefixed else ()
        winner = seen.get(f"{readers[0]}.{line.key}") if len(readers) == 1 else None
        if not winner or config.last[winner.key] is not winner or winner.raw.text == line.raw.text:
            continue
        has_twin = len(config.master.running(readers[0])) > 1
        if line.source is Origin.FILE and not has_twin and _unreferenced(config, [line]):
            yield warning(
                f"this `{line.name.text}` has no effect, as `{winner.name.text}` is set",
                line.name.span,
                related=(Label(winner.name.span, "this wins, although it comes first"),),
                consequence=f"{_programs(readers)} keeps the earlier value",
                help=f"set `{winner.name.text}` here, or take the prefix off there",
                option=line.name.text,
            )


def _unknown_lines(config: Config, names: Names) -> Iterator[Definition]:
    """Those that `unknown-option` leaves alone, as it knows no name that is near."""
    lines = [
        line
        for line in _own_lines(config)
        if not (names.find(line.key) or line.key in DETECTED)
        if defaults.default(line.key, config.version) is None
    ]
    wanted = [each.name for each in config.undefined] if lines else []
    for line in _unreferenced(config, lines)[:_MOST_UNKNOWN]:
        if not typos.typo_for(line.key, names, wanted, set(config.last)):
            yield line


def _as_option(line: Definition, names: Names) -> str | None:
    """A fix, if the name looks as if it were meant for one of HTCondor's."""
    prefix, dot, rest = line.name.text.partition(".")
    if dot and names.find(rest) and not names.is_guessed(rest.upper()):
        return f"no daemon here has the name `{prefix}`: correct the prefix, or take it off"
    if not _OPTION_LIKE.fullmatch(unprefixed(line.key)):
        return None
    prefix, _, rest = line.name.text.partition("_")
    if prefix.upper() in CATALOG.table("SUBSYS") and rest in CATALOG.table("options"):
        return f"did you mean `{rest}`? A daemon's prefix ends in a dot"
    return "look the option up in the manual of your release"


def _unread_names(config: Config) -> DeadLines:
    # In a site, `define` is the way to set an option that hacfg does not know.
    if config.image.generated or not config.whole:
        return
    daemons = [*typos.daemons(config), *(line.key for line in typos.programs(config))]
    names = Names(daemons, daemons)
    for line in _unknown_lines(config, names):
        meant = misnamed_lists(config).get(line.key)
        if fix := f"did you mean `{meant}`?" if meant else _as_option(line, names):
            finding = warning(
                f"`{line.name.text}` is not an option of HTCondor's, and nothing refers to it",
                line.name.span,
                consequence="HTCondor silently accepts any name, so the line has no effect",
                help=fix,
            )
            yield line, finding


@rule
def name_never_read(deployment: Deployment) -> Findings:
    """A name looks like one of HTCondor's options, but is none, and nothing refers to it.

    HTCondor accepts any name. `unknown-option` reports one that is near a real name. This reports
    one that merely begins as real ones do, or has the prefix of a daemon that does not exist. Other
    spare macros are left alone, as a script may ask for them.

    Bad:

        ==> pool.conf
        SCHEDD_JOBS_FOR_EACH_USER = 500

    Good:

        ==> pool.conf
        MAX_JOBS_PER_OWNER = 500
    """
    return dead_on_all_hosts(deployment, _unread_names)
