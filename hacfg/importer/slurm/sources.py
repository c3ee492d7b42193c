"""The files of the one cluster that is being imported, and the release to write for."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import Code, Source, in_words
from hacfg.importer import comments
from hacfg.importer.draft import Draft
from hacfg.importer.interfaces import network_with
from hacfg.importer.originals import CannotImport, Originals
from hacfg.importer.slurm.modernise import Remark, modernised
from hacfg.model.hostnames import node_name
from hacfg.model.version import Version
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.config import Config, File
from hacfg.slurm.services import FILES, GRES_CONF, TABLES
from hacfg.slurm.tables import CATALOG, RELEASES

_MAX_NAMED = 20


@frozen(kw_only=True)
class Sources:
    """Where hosts have their own copies of a file, the primary controller's is imported."""

    originals: Originals
    config: Config
    slurm: File
    target: Version
    network: str | None  # the further network on which Slurm talks

    @property
    def configs(self) -> Sequence[Config]:
        return self.originals.deployment.slurm

    def config_with(self, name: str) -> Config | None:
        """The config whose copy of a file is imported."""
        return next((each for each in (self.config, *self.configs) if each.file(name)), None)

    def file(self, name: str) -> File | None:
        config = self.config_with(name)
        return config.file(name) if config else None

    def varies(self, name: str) -> bool:
        """Whether hosts have different copies of a file."""
        copies = filter(None, (config.file(name) for config in self.configs))
        return len({tuple(source.text for source in each.sources) for each in copies}) > 1

    @property
    def is_generated(self) -> bool:
        return comments.is_generated(self.slurm.sources[0].text)


def choose(originals: Originals, draft: Draft) -> Sources:
    configs = originals.deployment.slurm
    config = max(configs, key=_completeness)
    if not config.slurm:
        names = {name for it in configs for name in (*it.by_name, *it.plugin_files.findings)}
        found = in_words(sorted(names))
        raise CannotImport(f"{found} alone cannot describe a cluster", "give slurm.conf too")
    if not config.controllers:
        message = f"{config.slurm.sources[0].name} names no controller that can be read"
        raise CannotImport(message, "give the whole slurm.conf of a host, not a part or a template")
    names = {value.text.lower() for each in configs if (value := each.get("ClusterName"))}
    if len(names) > 1:
        message = f"these files are of several clusters: {in_words(sorted(names)[:_MAX_NAMED])}"
        raise CannotImport(message, "import one at a time")
    files = list(dict.fromkeys(file for each in configs for file in each.files))
    target = originals.slurm_version or _fitting_release(config, files)
    network = network_with(_addresses(config), draft) if draft.networks else None
    return Sources(
        originals=originals, config=config, slurm=config.slurm, target=target, network=network
    )


def _addresses(config: Config) -> Iterator[tuple[str, str]]:
    yield from ((each.name, each.address) for each in config.controllers if each.address)
    for line in config.nodes:
        yield from zip(line.names, line.addresses, strict=False)


def _completeness(config: Config) -> tuple[bool, ...]:
    primary = {node_name(each.name) for each in config.controllers[:1]}
    is_primary = any(node_name(host) in primary for host in config.image.hosts)
    is_whole = bool(config.slurm and config.slurm.whole)
    return bool(config.slurm), bool(primary), is_primary, is_whole


def _fitting_release(config: Config, files: Sequence[File]) -> Version:
    """The newest release that takes the files with the fewest changes, and then deprecations."""
    fitting = [each for each in config.plausible if each.at_least(RELEASES.oldest)]

    specs = [CATALOG.table(f.table).get(value.spelling) for f in files for value in f.settings]
    deprecations = [spec.deprecated for spec in specs if spec and spec.deprecated]

    def changes(release: Version) -> tuple[int, int]:
        entries = (each for f in files for each in modernised(f.table, f.settings, release))
        remarks = sum(isinstance(each, Remark) for each in entries)
        return remarks, sum(map(release.at_least, deprecations))

    return min(reversed(fitting), key=changes, default=Version(RELEASES.oldest))


def version_mark(sources: Sources, draft: Draft) -> list[str]:
    """Says which release was picked, unless the command or a manifest named one."""
    config, target = sources.config, sources.target
    if sources.originals.slurm_version or config.version_is_given:
        return []
    newest = config.plausible[-1]
    why = "the newest that fits the files best"
    if not newest.at_least(RELEASES.oldest):
        why = f"the oldest that hacfg builds for, though the files are for {newest} or older"
    return draft.assume(f"the hosts run Slurm {target}, {why}. --slurm-version names another")


def includes(file: File, config: Config) -> Iterator[tuple[str, Source | None]]:
    """The path on the host of each file that it includes, and that file if it was read."""
    by_name = {Path(source.name).name: source for source in file.sources}
    for written, _ in config.includes(file):
        if not re.search(r'[*"]|^=', written):
            path = posixpath.join(SLURM_DIR, written.replace("%c", ""))  # with no ClusterName
            yield path, config.image.files.read(path) or by_name.get(posixpath.basename(path))


def note_unimported(sources: Sources, draft: Draft) -> None:
    """Names the lines that cannot be read, and files such as job_submit.lua that nothing read."""
    originals = sources.originals
    own = {s.name for each in sources.configs for file in each.files for s in file.sources}
    for error in originals.read_errors:
        if error.file in own and error.rule in (Code.SYNTAX_ERROR, Code.CYCLE):
            message = f"{error.file}:{error.line}: {error.message}"
            draft.note(f"{message}; only what hacfg can read there is imported")
    _note_differing_copies(sources, draft)


def _note_differing_copies(sources: Sources, draft: Draft) -> None:
    """Only gres.conf, and a file that is installed as it is, may differ from host to host."""
    for name in (it for it in TABLES if it != GRES_CONF and not FILES[it].opaque):
        if (file := sources.file(name)) and sources.varies(name):
            draft.note(f"the copies of {name} differ; {file.sources[0].name} is imported")
