"""Which files HTCondor reads, and in what order."""

import re
from itertools import filterfalse

from hacfg.diagnostics import NOWHERE, Source, Span
from hacfg.diagnostics.limits import OverLimit
from hacfg.htcondor import constant, defaults
from hacfg.htcondor.conditions import BadCondition, holds
from hacfg.htcondor.defaults import LOCAL_FILE, LOCAL_FOLDER, PACKAGE_FOLDER
from hacfg.htcondor.definitions import Origin
from hacfg.htcondor.interpreter import Interpreter, StatementContext
from hacfg.htcondor.regex import Regex
from hacfg.native.image import CONDOR_DIR
from hacfg.native.limits import HTCONDOR_FILES, TOO_MUCH_FIX

_USERS = StatementContext(Origin.FILE)
_PACKAGED = StatementContext(Origin.PACKAGE, line=NOWHERE)
_PATH = re.compile(r"(?:\{\{.{0,200}?\}\}|[^,\s])++")
_EXCLUDE = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"


class Loader:
    def __init__(self, interpreter: Interpreter) -> None:
        self._run, self._macros = interpreter, interpreter.macros
        self._files = self._macros.image.files
        self._root = defaults.root_file(self._macros.image)
        self._has_root = self._files.read(self._root) is not None
        self._is_pool = self._macros.image.condor_dir == CONDOR_DIR
        self._listed: set[str] = set()

    def load(self) -> None:
        try:
            self._load()
        except OverLimit as refusal:
            self._run.give_up(refusal)

    def _load(self) -> None:
        if self._has_root:
            self._run.read(self._root, _USERS)
        elif self._is_pool:
            root = defaults.packaged_root(self._macros.family, self._macros.version)
            self._run.run(root, _PACKAGED)
        else:
            self._run.run(defaults.packaged_entry_point_root(), _PACKAGED)
        folders = self._paths("LOCAL_CONFIG_DIR")
        self._read_folders(folders)
        self._read_locals()
        if (changed := self._paths("LOCAL_CONFIG_DIR")) != folders:
            self._read_folders(changed)
        if self._is_pool:
            self._read_unreferenced()
        if constant.boolean(self._setting("ENABLE_PERSISTENT_CONFIG")):
            what = "what `condor_config_val -set` has stored on the host"
            self._run.out_of_sight("the persistent config", what)
        self._use_automatically()

    def _setting(self, name: str) -> str:
        entry = self._macros.find(name, self._run.prefixes)
        return self._run.expand(f"$({name})").text.strip() if entry else ""

    def _span(self, name: str) -> Span:
        entry = self._macros.find(name, self._run.prefixes)
        return entry.definition.raw.span if entry and entry.definition else NOWHERE

    def _paths(self, name: str) -> list[str]:
        text = self._setting(name)
        paths = [text] if text.endswith("|") else _PATH.findall(text)
        if len(paths) > HTCONDOR_FILES:
            raise self._too_many(name)
        return paths

    def _too_many(self, name: str) -> OverLimit:
        message = f"`{name}` names more than {HTCONDOR_FILES:,} paths"
        return OverLimit(message, self._span(name), TOO_MUCH_FIX)

    def _is_unknown(self, path: str) -> bool:
        if path.endswith("|"):
            what = f"what the program `{path}` sets: hacfg runs none"
            self._run.out_of_sight(f"the output of {path.rstrip('| ')}", what)
        elif re.search(r"\$\w*\(|\{\{|<%", path):
            self._run.out_of_sight(path, f"what {path} sets, as it is not known which path that is")
        else:
            return False
        return True

    def _read_folders(self, folders: list[str]) -> None:
        for folder in folders:
            if not self._is_unknown(folder):
                self._read_folder(re.sub(r"/+", "/", folder).rstrip("/"))

    def _read_folder(self, folder: str) -> None:
        self._listed.add(folder)
        names = self._files.names(folder) if folder.startswith("/") else []
        shown = folder.startswith("/") and self._files.shows(f"{folder}/00")
        if not (names or shown or folder in (LOCAL_FOLDER, PACKAGE_FOLDER)):
            self._run.out_of_sight(folder, f"what {folder} holds, which is not among the files")
        packaged = self._drop_in(names) if folder == LOCAL_FOLDER else {}
        for name in sorted(filterfalse(self._is_excluded, [*names, *packaged])):
            if name in packaged:
                self._run.run(packaged[name], _PACKAGED)
            else:
                self._run.read(f"{folder}/{name}", _USERS)

    def _drop_in(self, names: list[str]) -> dict[str, Source]:
        if self._has_root or not self._macros.image.complete:
            return {}
        packaged = defaults.security_drop_in(self._macros.family, self._macros.version)
        if not packaged or any(name in names for name in defaults.SECURITY_DROP_INS):
            return {}
        self._run.drop_in = packaged[0]
        return dict([packaged])

    def _is_excluded(self, name: str) -> bool:
        version = self._macros.version
        usual, built_in = defaults.skipped_files(version), defaults.default(_EXCLUDE, version)
        pattern = self._setting(_EXCLUDE).replace(built_in or usual, usual)
        if pattern != usual:
            if (found := Regex(pattern).search(name) if pattern else ()) is not None:
                return bool(found)
            what = f"which files {_EXCLUDE} leaves out; the default was assumed"
            self._run.out_of_sight(f"the files that {pattern} admits", what)
        return bool(re.search(usual, name))

    def _read_locals(self) -> None:
        """A file may change the list, and then the new list's unread files follow."""
        done: set[str] = set()
        required = not self._setting("REQUIRE_LOCAL_CONFIG_FILE").lower().startswith(("f", "0"))
        while len(done) <= HTCONDOR_FILES:
            path = next((it for it in self._paths("LOCAL_CONFIG_FILE") if it not in done), None)
            if path is None:
                return
            done.add(path)
            absent = path == LOCAL_FILE and not required and not self._files.read(path)
            if not absent and not self._is_unknown(path):
                self._run.read(path, _USERS, self._span("LOCAL_CONFIG_FILE") if required else None)
        raise self._too_many("LOCAL_CONFIG_FILE")

    def _read_unreferenced(self) -> None:
        """Files in the usual places that the root file does not lead to."""
        run = self._run
        included = any(path.startswith(f"{LOCAL_FOLDER}/") for path in run.sources)
        folder = not (included or LOCAL_FOLDER in self._listed) and self._files.names(LOCAL_FOLDER)
        local = LOCAL_FILE not in run.sources and self._files.read(LOCAL_FILE)
        for path, found in ((LOCAL_FOLDER, folder), (LOCAL_FILE, local)):
            if not found:
                continue
            if self._macros.whole:
                self._macros.image.caveats.skip(f"{path}, which HTCondor's config never names")
                continue
            self._macros.image.caveats.assume(f"HTCondor reads {path}, by some other path")
            if path == LOCAL_FOLDER:
                self._read_folder(path)
            else:
                run.read(path, _USERS)

    def _use_automatically(self) -> None:
        entries = self._macros.entries.items()
        for key, entry in sorted(pair for pair in entries if pair[0].startswith("AUTO_USE_")):
            found = re.fullmatch(r"AUTO_USE_([A-Z]+)_(.+)", key)
            if not found or not entry.definition:
                continue
            name = f"{found[1]}:{found[2]}"
            try:
                truth = holds(f"$({key})", self._run.expander(), self._macros)
            except BadCondition:
                continue  # HTCondor only complains
            if truth is not False and defaults.metaknob(name, self._macros.version) is not None:
                line = entry.definition.name.span
                context = StatementContext(Origin.FILE, line=line)
                self._run.use(name, "", context.within(truth, False, (f"$({key})",)))
