"""The private folders of jobs, whether from job_container.conf or from namespace.yaml."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.slurm.config import Config, File, Value
from hacfg.slurm.plugin_files.yaml_file import Document, Entry
from hacfg.slurm.references import is_read
from hacfg.slurm.services import JOB_CONTAINER_CONF, NAMESPACE_YAML
from hacfg.slurm.tables import CATALOG


@frozen
class Namespace:
    """A line or a mapping, with what it takes from the file's defaults."""

    span: Span
    nodes: Value | None  # None: it is for every node
    base: Value | None
    dirs: Sequence[Value]  # none where the default holds


@frozen
class NamespaceFile:
    name: str
    base_key: str
    span: Span
    whole: bool
    namespaces: Sequence[Namespace]


def namespace_files(config: Config) -> Iterator[NamespaceFile]:
    """Those that a plugin reads, or may."""
    conf = config.file(JOB_CONTAINER_CONF)
    if conf and is_read(config, JOB_CONTAINER_CONF) is not False:
        is_known = all(key in CATALOG.table(table) for table, key in conf.written)
        whole = conf.whole and is_known and not config.plugin_files.findings[conf.name]
        yield NamespaceFile(conf.name, "BasePath", conf.span, whole, [*_of_conf(conf)])
    yaml = config.plugin_files.documents.get(NAMESPACE_YAML)
    if yaml and is_read(config, NAMESPACE_YAML) is not False:
        yield NamespaceFile(NAMESPACE_YAML, "base_path", yaml.span, yaml.whole, [*_of_yaml(yaml)])


def _of_conf(file: File) -> Iterator[Namespace]:
    common = file.get("Dirs")
    for line in file.lines:
        nodes = line.name if line.name.name == "NodeName" else None
        dirs = line.get("Dirs") or common
        common = common if nodes else dirs
        base = line.get("BasePath") if nodes else line.name
        yield Namespace(line.span, nodes, base, [dirs] if dirs else [])


def _of_yaml(document: Document) -> Iterator[Namespace]:
    for root in document.entries:
        defaults = root.below("defaults")
        yield from (_of_mappings(each.span, None, defaults) for each in defaults)
        for each in root.below("node_confs"):
            if nodes := each.get("nodes"):
                yield _of_mappings(each.span, nodes, [*each.below("options"), *defaults])


def _of_mappings(span: Span, nodes: Value | None, mappings: Sequence[Entry]) -> Namespace:
    """The first that has a key decides, and `dir_confs` takes the place of `dirs`."""
    base = next(filter(None, (each.get("base_path") for each in mappings)), None)
    choices = [[it.get("path") for it in each.below("dir_confs")] for each in mappings]
    choices += [[each.get("dirs")] for each in mappings]
    return Namespace(span, nodes, base, [*filter(None, next(filter(any, choices), []))])
