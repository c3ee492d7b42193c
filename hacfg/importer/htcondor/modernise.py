"""What an import changes on purpose: old names, dropped options, passwords and the load order."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from hacfg.htcondor import defaults
from hacfg.htcondor.config import split
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.names import BUILT_IN
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor.statements import Form, Statement, assignment, remark
from hacfg.importer.htcondor.transcript import Transcript
from hacfg.plan.compare.htcondor.dependence import references

PRIVATE_FILE = "/etc/condor/private.conf"
_LOAD_ORDER = ("LOCAL_CONFIG_FILE", "LOCAL_CONFIG_DIR")
_USUAL_PATHS = (defaults.LOCAL_FILE, defaults.LOCAL_FOLDER, defaults.PACKAGE_FOLDER)
# Their successors take values of another meaning.
_NOT_RENAMED = re.compile("JOB_ROUTER_|DAGMAN_USE_CONDOR_SUBMIT|EXECUTE_LOGIN_IS_DEDICATED")
_UNWRITABLE = re.compile(r"(?m)[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]|\\\s*$")


class Modernised:
    """`changed` has the names that are now meant to differ from the files."""

    def __init__(self, transcript: Transcript, draft: Draft, *, keeps_root_file: bool) -> None:
        self._transcript, self._draft = transcript, draft
        self._version = transcript.macros.version
        written = list(_without_repeats(transcript.statements))
        self._used = {name for it in written for name in it.references}
        self._last = {key: at for at, it in enumerate(written) for key in (it.key, *it.assigns)}
        self._keeps_root_file = keeps_root_file
        self.changed = {key for key in self._last if key in transcript.left_out}
        self.has_private_file = False
        self._additions: dict[int, list[Statement]] = {}
        self.statements: list[Statement] = []
        for position, statement in enumerate(written):
            is_last = self._last[statement.key] == position
            self.statements += self._current(statement, is_last=is_last)
            self.statements += self._additions.get(position, ())
        self._override_package_drop_in()

    def _override_package_drop_in(self) -> None:
        """Keeps the files' values where the package's assumed drop-in would replace them."""
        entries = self._transcript.macros.entries
        if lost := sorted(key for key in self._last if key in entries and not entries[key].given):
            self.changed.update(lost)
            self._draft.note(
                f"the files' own {', '.join(lost)} are kept, though the package's security "
                "drop-in is read later, and replaces them on a host that has it"
            )

    def _current(self, statement: Statement, *, is_last: bool) -> Iterator[Statement]:
        name, key = statement.name, statement.key
        spec = BUILT_IN.find(name) if name else None
        is_removed = spec and spec.removed and self._version.at_least(spec.removed)
        is_deprecated = spec and spec.deprecated and self._version.at_least(spec.deprecated)
        if statement.form is not Form.REMARK and _UNWRITABLE.search(statement.text):
            what = name or "a passage"
            yield self._drop(statement, f"{what} is left out: hacfg cannot write its characters")
        elif statement.form is not Form.OPTION:
            yield statement
        elif statement.is_secret:
            yield from self._private(statement)
        elif key in _LOAD_ORDER:
            yield from self._load_order(statement)
        elif (is_removed or (is_deprecated and key not in self._used)) and (new := _successor(key)):
            yield from self._renamed(statement, new) if is_last else ()
            if key in self._used:
                yield evolve(statement, comments=())
        elif spec and is_removed and key not in self._used and not BUILT_IN.is_guessed(name):
            instead = f"; see {spec.use}" if spec.use else ""
            sentence = f"HTCondor dropped {name} by {spec.removed}{instead}"
            yield self._drop(statement, sentence, assignment(name, statement.text).split("\n"))
        else:
            yield statement

    def _drop(self, old: Statement, sentence: str, quoted: Sequence[str] = ()) -> Statement:
        self.changed |= {old.key, *old.assigns}
        self._draft.note(sentence)
        return evolve(remark(sentence, quoted), comments=old.comments)

    def _private(self, statement: Statement) -> Iterator[Statement]:
        sentence = f"{statement.name} holds a password, which is not copied: "
        sentence += f"set it in {PRIVATE_FILE} on the hosts"
        yield self._drop(evolve(statement, comments=()), sentence)
        if not self.has_private_file:
            self.has_private_file = True
            yield Statement(Form.NATIVE, "", f"include ifexist : {PRIVATE_FILE}", is_opaque=True)

    def _load_order(self, statement: Statement) -> Iterator[Statement]:
        """Drops the paths that were imported, which would be read over the generated files."""
        macros, read = self._transcript.macros, self._transcript.paths
        folders = {path.rpartition("/")[0] for path in read}
        self.changed.add(statement.key)
        if statement.in_root_file and self._keeps_root_file:
            return
        if statement.text.endswith("|"):  # a program
            yield statement
            return
        items = (item for item in split(statement.text) if statement.key not in references(item))
        paths = {item: posixpath.normpath(Expander(macros).expand(item).text) for item in items}
        own = [item for item, path in paths.items() if path not in _USUAL_PATHS]
        if gone := [item for item in own if paths[item] in read or paths[item] in folders]:
            sentence = f"{statement.name} no longer names {', '.join(gone)}, which is in this site"
            yield self._drop(statement, sentence)
        if left := [item for item in own if item not in gone]:
            earlier = [f"$({statement.key})"] if statement.extends else []
            yield evolve(statement, text=", ".join(earlier + left))

    def _renamed(self, old: Statement, name: str) -> Iterator[Statement]:
        """HTCondor joined the lists under both names. Of any other pair, it took the new one."""
        spec, entry = BUILT_IN.find(name), self._transcript.macros.entries[old.key]
        text = f"$({old.name})" if old.key in self._used else entry.text.strip(", ")
        is_list, rival = spec and spec.type == "list", self._last.get(name)
        if rival is not None and not is_list:
            sentence = f"{old.name} is left out, since its successor {name} is set"
            yield self._drop(old, sentence, assignment(old.name, text).split("\n"))
            return
        successor = self._transcript.macros.find(name)
        joined = successor.text if successor and rival is not None else ""
        if joined and set(split(text)) <= set(split(joined)):
            if old.key not in self._used:
                yield self._drop(old, f"{old.name} is left out, since {name} has all of it")
            return
        self.changed |= {old.key, name}
        sentence = f"{old.name} is written as {name}, which is its name today"
        self._draft.note(sentence)
        joins = rival is not None or name.endswith("_ATTRS")
        new = evolve(old, name=name, text=f"$({name}), {text}" if joins else text)
        new = evolve(new, comments=[*old.comments, f"Was {old.name}."])
        self._additions.setdefault(max(rival or 0, self._last[old.key]), []).append(new)


def _without_repeats(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Drops each assignment that repeats the previous one to the same name."""
    latest: dict[str, Statement] = {}
    for statement in statements:
        is_plain = statement.form is Form.OPTION and "." not in statement.name
        if statement.is_opaque:
            latest.clear()
        if not is_plain or statement.extends or latest.get(statement.key) != statement:
            latest |= dict.fromkeys([statement.key, *statement.assigns], statement)
            yield statement


def _successor(key: str) -> str | None:
    """The name that takes the same value today."""
    plain = BUILT_IN.unprefixed(key)
    spec = BUILT_IN.find(plain)
    if not (spec and spec.use) or _NOT_RENAMED.match(plain):
        return None
    name = spec.use
    if "<" in name:
        name = re.sub("_EXPRS$", "_ATTRS", plain.removeprefix("HOST"))
    return key.removesuffix(plain) + name
