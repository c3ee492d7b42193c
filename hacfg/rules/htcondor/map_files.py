"""Lines of a map file that do not map whom they seem to."""

import re
from collections.abc import Iterator
from itertools import product

from attrs import evolve, frozen

from hacfg.deployment.htcondor.access_lists import Access
from hacfg.diagnostics import Diagnostic, Label, Span, did_you_mean, in_words
from hacfg.htcondor.config import Config
from hacfg.htcondor.map_file import (
    HASH_KEYS,
    INCLUDE,
    INCLUDES_SINCE,
    Line,
    MapFile,
    authentication_map,
    realm_lines,
    user_maps,
)
from hacfg.htcondor.security_policy import SPELLINGS, Policy
from hacfg.rules.registry import Findings, error, htcondor_rule, warning
from hacfg.rules.reporting import graded
from hacfg.syntax.files import TextFile

_MAPPED = (
    *("ANONYMOUS", "CLAIMTOBE", "FS", "FS_REMOTE", "GSI", "KERBEROS", "MUNGE", "NTSSPI"),
    *("SCITOKENS", "SSL"),
)
_HAVE_A_NAME = ("FS", "FS_REMOTE", "MUNGE", "KERBEROS", "NTSSPI", "CLAIMTOBE")  # if no line matches
_NEVER_MAPPED = ("IDTOKENS", "PASSWORD")  # their names bypass the file
_SKIPPED = "HTCondor skips the line, so whoever it is meant for is not mapped"
# A certificate's name, which has an `=`, may have any character but a caret at its start.
_LIKE_A_PATTERN = re.compile(r"^\^|^(?!.*=).*?(?:\.[*+]|\||\\\.)")
_UNLIKE_NAMES = ("x", "/DC=zq/CN=7 K", "https://w.invalid/,9")


@frozen
class _Stranger:
    """Someone whom no site means to name, as one method of authentication knows them."""

    method: str
    principals: tuple[str, ...]  # a line has to match them all
    who: str
    is_anyone: bool
    kept_out_by: str | None = None


_STRANGERS = (
    _Stranger(
        "SCITOKENS",
        ("https://zq.invalid/,1", "https://w.test,k"),
        "a token from any issuer",
        is_anyone=True,
    ),
    _Stranger(
        "SSL",
        ("unauthenticated",),
        "a caller with no certificate",
        is_anyone=True,
        kept_out_by="AUTH_SSL_REQUIRE_CLIENT_CERTIFICATE",
    ),
    *(
        _Stranger(method, ("/DC=zq/CN=7", "/C=W/O=k/CN=j"), "every certificate", is_anyone=False)
        for method in ("SSL", "GSI")
    ),
)


def _maps(config: Config) -> Iterator[MapFile]:
    found = filter(None, (authentication_map(config, each.daemon) for each in config.servers))
    yield from {(each.text, each.plain_keys): each for each in found}.values()
    yield from user_maps(config)


def _bad_include(file: MapFile, line: Line) -> Findings:
    config = file.config
    if not line.fields[1:]:
        yield error("`@include` names no file", line.span, help="add a file or a folder")
    elif line.span.source is not file.text.source:
        fix = "move it into the file that includes this one"
        yield error("an included map file may not include another", line.span, help=fix)
    elif not config.version.at_least(INCLUDES_SINCE):
        message = f"map files have no `@include` before {INCLUDES_SINCE}"
        yield graded(config.version_is_given)(message, line.span, help="copy its lines here")


def _bad_method(file: MapFile, line: Line) -> Findings:
    written, meant = line.fields[0], SPELLINGS.get(line.method, line.method)
    if meant in _NEVER_MAPPED:
        if line.name.text != r"\1":
            yield warning(
                f"{file.option.name} is not consulted for {meant}",
                written.span,
                consequence="the caller keeps the name that its token or the pool's key gives",
                help="admit that name instead, and delete this line",
            )
    elif line.method not in _MAPPED:
        yield error(
            f"`{written.text}` in {file.option.name} is not the name of a method",
            written.span,
            consequence="the line maps nobody",
            help=did_you_mean(meant, _MAPPED, f"write {in_words(_MAPPED, 'or')}"),
        )


def _bad_key(file: MapFile, line: Line) -> Findings:
    key, option = line.key, file.option.name
    dead = graded(line.method not in _HAVE_A_NAME)
    is_plain = file.plain_keys and not (line.regex or file.by_prefix)
    if line.regex and (problem := line.regex.problem):
        message = f"this key in {option} is not a regular expression: {problem}"
        yield error(message, key.span, consequence=_SKIPPED, help="mend the pattern")
    elif file.plain_keys is False and re.fullmatch(r"/(\^.*|.*\$)/[iU]*", key.span.text):
        yield dead(
            f"without {HASH_KEYS}, the slashes round this key of {option} are part of its pattern",
            key.span,
            consequence="the line maps nobody",
            help=f"set `{HASH_KEYS} = true` if all patterns here have slashes, or take them off",
        )
    elif is_plain and _LIKE_A_PATTERN.search(key.text):
        why = f"with {HASH_KEYS}" if file.is_for_authentication else f"in {option}"
        yield dead(
            f"{why}, a key is plain text unless it stands between slashes",
            key.span,
            consequence="the line maps nobody",
            help="write `/PATTERN/`, with `\\/` for each slash inside it",
        )
    elif is_plain and line.method == "SCITOKENS" and "," not in key.text:
        yield error(
            f"{option} knows a token as `ISSUER,SUBJECT`, and this key has no comma",
            key.span,
            consequence="the line maps nobody",
            help="add the subject, or write a pattern that ends in `,/`",
        )


def _bad_name(file: MapFile, line: Line) -> Findings:
    rest, name = line.fields[3:], line.name
    used, groups = re.search(r"\\([1-9])", name.text), line.regex.group_count if line.regex else 0
    if rest and not rest[0].text.startswith("#"):
        is_cut = line.key.is_slashed and line.key.span.end == name.span.start
        yield error(
            f"this line of {file.option.name} maps to `{name.text}`, and the rest is ignored",
            name.span.source.span(name.span.start, line.span.end),
            help="put the key in quotes, or write `\\/` for a slash inside a pattern"
            if is_cut
            else "put a key that has blanks in quotes, and leave the blanks out of a list",
        )
    elif used and file.plain_keys is not None and int(used[1]) > groups:
        yield error(
            f"the key has no group for `{used[0]}` in {file.option.name}",
            name.span,
            consequence=f"the name keeps a literal `{used[0]}`",
            help="put brackets round the part of the pattern that is to be kept",
        )


def _bad_line(file: MapFile, line: Line) -> Findings:
    if line.fields[0].text == INCLUDE:
        yield from _bad_include(file, line)
    elif not line.fields[2:]:
        first = "a method" if file.is_for_authentication else "`*`"
        yield error(
            f"this line of {file.option.name} has {len(line.fields)} of its three fields",
            line.span,
            consequence=_SKIPPED,
            help=f"write {first}, a key and a name, and close every quote and slash",
        )
    else:
        if file.is_for_authentication:
            yield from _bad_method(file, line)
        yield from _bad_name(file, line)
        yield from _bad_key(file, line)


def _carriage_returns(file: MapFile) -> Findings:
    firsts = {line.span.source: line for line in reversed(file.entries) if not line.fields[3:]}
    for source, line in firsts.items():
        if file.folder and isinstance(source, TextFile) and b"\r\n" in source.data:
            yield error(
                f"the lines of this file of {file.option.name} end in CRLF",
                line.name.span,
                consequence="HTCondor takes the carriage return for a part of each name",
                help="save it with LF endings",
            )


def _once_for_each_kind(findings: list[Diagnostic]) -> Findings:
    """A generated file may repeat one slip on thousands of lines."""
    alike: dict[object, list[Diagnostic]] = {}
    for each in findings:
        alike.setdefault((each.span.source, each.help), []).append(each)
    for first, *rest in alike.values():
        yield evolve(first, repeats=tuple(each.span for each in rest))


@htcondor_rule
def bad_map_line(config: Config) -> Findings:
    r"""A line of a map file, for authentication or for `userMap`, maps nobody or to a wrong name.

    HTCondor skips a line with a field too few or a broken pattern, and says so only in a log.
    In silence it takes a misspelt method, drops what follows the third field, and keeps a carriage
    return. A key is always a pattern, of which slashes would be a part, unless
    CERTIFICATE_MAPFILE_ASSUME_HASH_KEYS is true. Then, and in a user map, it is plain text unless
    it stands between slashes.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        CERTIFICATE_MAPFILE = /etc/condor/mapfile
        ==> /etc/condor/mapfile
        SCITOKENS /^https:\/\/auth\.demo\.test\/,/ pilot

    Good:

        ==> condor_config.local
        use ROLE: Submit
        CERTIFICATE_MAPFILE = /etc/condor/mapfile
        CERTIFICATE_MAPFILE_ASSUME_HASH_KEYS = true
        ==> /etc/condor/mapfile
        SCITOKENS /^https:\/\/auth\.demo\.test\/,/ pilot
    """
    for file in _maps(config):
        firsts = (next(_bad_line(file, line), None) for line in file.lines)
        yield from _once_for_each_kind([*filter(None, firsts), *_carriage_returns(file)])
    for line in realm_lines(config):
        if len(re.findall("[^= ]+", line.text)) < 2:
            yield error(
                "this line of KERBEROS_MAP_FILE gives no domain",
                line,
                consequence="HTCondor refuses every realm that the file does not map",
                help="write `REALM = domain`, with blanks and no tab",
            )


def _shadowed(file: MapFile) -> Iterator[tuple[Line, Line]]:
    catch_all: dict[str, Line] = {}
    same_key: dict[object, Line] = {}
    for line in file.entries:
        twin = same_key.setdefault((line.method, line.regex or line.key.text), line)
        winner = catch_all.get(line.method, twin)
        if winner.name.text != line.name.text:
            yield line, winner
        if line.regex and all(map(line.regex.search, _UNLIKE_NAMES)):
            catch_all.setdefault(line.method, line)


@htcondor_rule
def map_line_unreachable(config: Config) -> Findings:
    """An earlier line of a map file matches everyone that a later one is meant for.

    The first line that matches gives the name. In a user map, several groups of one user go on one
    line, with commas between them.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SCHEDD_CLASSAD_USER_MAP_NAMES = Groups
        CLASSAD_USER_MAPFILE_Groups = /etc/condor/groups
        ==> /etc/condor/groups
        * /.*/ guests
        * alice physics

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SCHEDD_CLASSAD_USER_MAP_NAMES = Groups
        CLASSAD_USER_MAPFILE_Groups = /etc/condor/groups
        ==> /etc/condor/groups
        * alice physics
        * /.*/ guests
    """
    for file in _maps(config):
        lost: dict[Span, list[Line]] = {}
        for line, winner in _shadowed(file):
            lost.setdefault(winner.span, []).append(line)
        for span, (first, *rest) in lost.items():
            more = f", nor are {len(rest):,} more" if rest else ""
            yield warning(
                f"this line of {file.option.name} is never reached{more}",
                first.span,
                related=(Label(span, "this one matches first"),),
                consequence=f"nobody is mapped to `{first.name.text}` by it",
                help="put the narrower line first, and give each key one line",
            )


def _power(server: Policy, stranger: _Stranger, name: str) -> str | None:
    """The worst that this name may do. Whoever has a certificate may well be meant to submit."""
    identity = name if "@" in name else f"{name}@{server.text('UID_DOMAIN') or '$(UID_DOMAIN)'}"
    levels = ("ADMINISTRATOR", "DAEMON", *(["WRITE"] if stranger.is_anyone else []))
    for access in (Access.of(server, level) for level in levels):
        by_anywhere = any(it.any_host and it.may_name(identity) for _, it in access.entries())
        takes_it = stranger.method in server.methods(access.level)
        if by_anywhere and takes_it and not access.denial(identity):
            return access.power
    return None


@htcondor_rule
def map_admits_strangers(config: Config) -> Findings:
    """A line of CERTIFICATE_MAPFILE gives any caller a name that has rights.

    Anyone can run an issuer of SciTokens, and SSL lets in a caller with no certificate under the
    name `unauthenticated`: those are errors. To give every certificate the name of a daemon or an
    administrator is a warning, since it is safe with an authority that signs for the pool alone.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        CERTIFICATE_MAPFILE = /etc/condor/mapfile
        ==> /etc/condor/mapfile
        SCITOKENS .* pilot

    Good:

        ==> condor_config.local
        use ROLE: Submit
        CERTIFICATE_MAPFILE = /etc/condor/mapfile
        ==> /etc/condor/mapfile
        SCITOKENS ^https://auth[.]demo[.]test/, pilot
    """
    reported = set()
    files = {each: authentication_map(config, each.daemon) for each in config.servers}
    for stranger, (server, file) in product(_STRANGERS, files.items()):
        if not file or (stranger.kept_out_by and server.flag(stranger.kept_out_by) is not False):
            continue
        found = {file.lookup(stranger.method, each) for each in stranger.principals}
        if len(found) > 1 or not (only := found.pop()):
            continue
        name, line = only
        is_chosen = name.startswith("PLUGIN:") or stranger.principals[0] == line.key.text
        if line.span in reported or is_chosen or not (power := _power(server, stranger, name)):
            continue
        reported.add(line.span)
        yield graded(stranger.is_anyone and config.is_fully_known)(
            f"{file.option.name} maps {stranger.who} to {name}",
            line.key.span,
            consequence=f"{'anyone' if stranger.is_anyone else 'whoever has one'} may {power}",
            help="name the issuers or the certificates that are meant, from `^` on",
            option=file.option.name,
        )
