"""Values that are replaced by accident: later in a file, by a backup, or by hacfg's own file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from hacfg.diagnostics import Label, Source, in_words, per_source
from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.htcondor.read import Assignment, Branch, Directive, statements_of
from hacfg.model.backups import backup_suffix
from hacfg.model.declaration import Option, Verbatim
from hacfg.model.htcondor import HTCondor
from hacfg.rules.registry import Findings, error, htcondor_host_rule, htcondor_rule, warning
from hacfg.rules.reporting import severity_of_line


def _same(first: Definition, second: Definition) -> bool:
    one, other = first.raw.text, second.raw.text
    return split(one) == split(other) or one.lower() == other.lower() in ("true", "false")


@per_source
def _repeats(source: Source) -> dict[int, int]:
    """Where a name is assigned again in the same branch, and where it was before.

    A condition, an include or a metaknob in between may have used the first value.
    """
    repeats: dict[int, int] = {}
    scopes: list[dict[str, int]] = [{}]
    for statement in statements_of(source):
        if isinstance(statement, Assignment):
            key, start = statement.name.text.upper(), statement.name.span.start
            if key in scopes[-1]:
                repeats[start] = scopes[-1][key]
            scopes[-1][key] = start
        elif isinstance(statement, Branch | Directive):
            keyword = statement.keyword.text.lower()
            text = statement.condition if isinstance(statement, Branch) else statement.argument
            for word in re.findall(r"[\w.]+", text.text.upper()):
                for scope in scopes:
                    scope.pop(word, None)
            if keyword in ("elif", "else", "endif") and scopes[1:]:
                scopes.pop()
            if keyword in ("if", "elif", "else"):
                scopes.append({})
            elif keyword == "include":
                scopes[-1].clear()
    return repeats


@htcondor_rule
def assigned_twice(config: Config) -> Findings:
    """One file gives an option two different values.

    The last one wins, everywhere: even a reference between the two lines gets it. Often one line
    was meant for another option, or to add to the first. Overriding in a later file, or under an
    `if`, is not reported.

    Bad:

        ==> security.conf
        CERTIFICATE_MAPFILE = /etc/condor/users.map
        CERTIFICATE_MAPFILE = /etc/condor/realms.map

    Good:

        ==> security.conf
        CERTIFICATE_MAPFILE = /etc/condor/users.map
        KERBEROS_MAP_FILE = /etc/condor/realms.map
    """
    if config.image.generated:
        return
    usage = config.usage
    own = (each for each in config.definitions if each.source is Origin.FILE)
    at = {(each.name.span.source, each.name.span.start): each for each in own}
    for later in usage.lines:
        source, name = later.name.span.source, later.name.text
        earlier = at.get((source, _repeats(source).get(later.name.span.start, -1)))
        if not earlier or not earlier.raw.text or later.extends or _same(earlier, later):
            continue
        if later.certain and later.operator in ("=", "@=", ":") and usage.reader(later):
            spec = usage.spec(name)
            fix = "delete the line that is not meant, or correct its name"
            if spec and spec.type == "list":
                fix = f"to keep both, write `{name} = $({name}), …`; or delete one"
            yield warning(
                f"`{name}` is set twice in this file, to different values",
                later.raw.span,
                "this one wins",
                related=(Label(earlier.raw.span, "this one has no effect"),),
                consequence="only the last value counts, even for references above it",
                help=fix,
                option=name,
            )


def _backups(config: Config) -> Iterator[tuple[str, Source, Source | None]]:
    """Each backup that was found in a config folder: its name, its text, and its original's."""
    folders, files = config.get("LOCAL_CONFIG_DIR"), config.image.files
    paths = split(folders.text if folders else "")
    for folder in dict.fromkeys(each.rstrip("/") for each in paths):
        for name in files.names(folder) if folder.startswith("/") else ():
            suffix = backup_suffix(name)
            source = suffix and files.read(f"{folder}/{name}")
            if suffix and source and source in config.sources:
                yield name, source, files.read(f"{folder}/{name[: suffix.start()]}")


@htcondor_rule
def backup_file_loaded(config: Config) -> Findings:
    """A backup or a disabled file in config.d is loaded, and changes the configuration.

    HTCondor skips only a few endings, such as `~` and `.rpmsave`. It reads `pool.conf.bak`, and
    does so after `pool.conf`, so the old values win. That is an error; any other setting that
    comes from such a file is a warning.

    Bad:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test
        ==> pool.conf.bak
        CONDOR_HOST = old.demo.test

    Good:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test
        ==> .pool.conf.bak
        CONDOR_HOST = old.demo.test
    """
    for name, source, original in _backups(config):
        elsewhere: dict[str, list[Definition]] = defaultdict(list)
        for each in config.definitions:
            if each.name.span.source is not source:
                elsewhere[each.key].append(each)
        changes = []
        for line in (each for each in config.in_effect if each.name.span.source is source):
            others = elsewhere[line.key]
            rivals = others if line.extends else others[-1:]
            if not any(_same(line, each) for each in rivals):
                lost = next((each for each in rivals if not line.extends and each.given), None)
                changes.append((bool(lost and lost.name.span.source is original), line, lost))
        if not changes:
            continue
        undoes, line, lost = max(changes, key=lambda change: (change[0], bool(change[2])))
        names = list(dict.fromkeys(f"`{it.name.text}`" for it in (line, *(c[1] for c in changes))))
        names[3:] = ["others"] if names[3:] else []
        yield severity_of_line(line, undoes)(
            f"HTCondor loads {name}, which {'overrides' if lost else 'sets'} {in_words(names)}",
            line.raw.span,
            related=(Label(lost.raw.span, "this value is lost"),) if lost else (),
            consequence="the daemons run with values from a file that looks unused",
            help="move it out of the folder, or start its name with a dot",
        )


@htcondor_host_rule
def companion_overridden(config: Config) -> Findings:
    """A companion sets an option, and a file that hacfg writes replaces it.

    HTCondor reads config.d first and condor_config.local last, so the companion's line has no
    effect. That is an error for an option that decides who may do what. It is not reported if the
    site itself sets the option, as that is meant to win.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        file "/etc/condor/config.d/99-own.conf" { source = "own.conf", hosts = head1 }
        ==> ./own.conf
        ALLOW_WRITE = alice@demo.test

    Good:

        htcondor { version = "24.0", managers = head1, execute = work }
        file "/etc/condor/config.d/99-own.conf" { source = "own.conf", hosts = head1 }
        ==> ./own.conf
        MAX_JOBS_RUNNING = 500
    """
    site = config.image.site
    if not (config.image.generated and site and site.htcondor and site.companions):
        return
    companions = {str(each.origin) for each in site.companions}
    for lost, winner in _replaced(config, companions):
        if not _is_set_by(site.htcondor, config, lost.key):
            name = lost.name.text
            restricts = re.match(r"(?:\w+\.)?(?:ALLOW_|DENY_|SEC_|QUEUE_SUPER_USER)", lost.key)
            yield (error if lost.certain and restricts else warning)(
                f"this `{name}` has no effect: hacfg sets it too, in a file that is read later",
                lost.name.span,
                consequence=f"{winner.name.span.source.name} overrides it",
                help="set it in the site's `htcondor` block instead",
                option=name,
            )


def _replaced(config: Config, companions: set[str]) -> Iterator[tuple[Definition, Definition]]:
    """The companions' last assignment of a name, and the generated line that replaces it."""
    theirs: dict[str, Definition] = {}
    for each in config.definitions:
        if each.name.span.source.name in companions:
            theirs[each.key] = each
        elif each.source is Origin.FILE and not each.extends and each.key in theirs:
            lost = theirs.pop(each.key)
            differs = split(lost.raw.text.lower()) != split(each.raw.text.lower())
            # A metaknob sets many names, of which the site may care about few.
            if differs and lost.source is Origin.FILE:
                yield lost, each


def _is_set_by(pool: HTCondor, config: Config, key: str) -> bool:
    assignment = rf"(?im)^\s*{re.escape(key)}\s*@?="
    return any(
        (isinstance(each, Option) and not each.appends and each.key.text.upper() == key)
        or (isinstance(each, Verbatim) and re.search(assignment, each.text.text))
        for block, each in pool.flattened()
        if not block or block.hosts.meets(config.image.host_set)
    )
