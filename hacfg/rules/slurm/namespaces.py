"""The private folders that job_container/tmpfs and namespace/linux give to jobs."""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Diagnostic, Label
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import node_name
from hacfg.rules.registry import Findings, error, slurm_host_rule, slurm_rule, warning
from hacfg.rules.reporting import by_release, graded
from hacfg.slurm.config import Config, Value
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.plugin_files.namespaces import Namespace, NamespaceFile, namespace_files
from hacfg.slurm.services import JOB_CONTAINER_CONF, NAMESPACE_YAML

_REFUSED = "slurmd refuses to start"
_JOBS_FAIL = "jobs get no private folders, and fail"
_USUAL_DIRS = ("/tmp", "/dev/shm")
_OPTIONAL_SINCE = "23.11"  # a node may have no base path, or `none`


def _path_errors(
    config: Config, file: NamespaceFile, namespace: Namespace, base: Value
) -> Iterator[Diagnostic]:
    listed = [(path, value) for value in namespace.dirs for path in value.items]
    if base.text.lower().startswith("none") and not config.before(_OPTIONAL_SINCE):
        return
    if not base.text.startswith("/"):
        message = f"`{base.name}` is not an absolute path"
        yield error(message, base.span, consequence=_JOBS_FAIL, help="write the full path")
        return
    # job_container/tmpfs compares the text alone.
    slash = "/" if file.name == NAMESPACE_YAML else ""
    for path, value in listed or [(each, base) for each in _USUAL_DIRS]:
        if f"{path}/".startswith(base.text + slash) and not config.before("23.02"):
            which = "by default" if value is base else f"by `{value.name}`"
            # Debian's build adds the node's name to the base path before it compares.
            is_certain = path.removeprefix(f"{base.text}/") in config.node_lines
            yield graded(is_certain)(
                f"`{base.name}` is the start of {path}, which each job gets for itself {which}",
                base.span,
                related=() if value is base else (Label(value.span_of(path)),),
                consequence=_REFUSED if is_certain else f"{_REFUSED}, except in Debian's build",
                help="choose a folder that is apart from those, such as /var/spool/slurm-jobs",
            )
            return
    counts = Counter(path for path, _ in listed)
    for path, value in dict(listed).items():
        if counts[path] > 1 and file.name == NAMESPACE_YAML and config.since("26.05"):
            message = f"`{value.name}` gives {path} a second time"
            yield error(message, value.span, consequence=_REFUSED, help="keep one")
    site = config.image.site
    if site and "%" not in base.text and (storage := site.storage_of(base.text)):
        names = hosts_of(namespace.nodes) or config.node_lines
        if len(nodes := site.hosts_named(names) & storage.mounted_on) > 1:
            yield error(
                f"{describe(nodes)} would share one `{base.name}`",
                base.span,
                related=(Label(storage.at["path"], "they all mount this"),),
                consequence="each node mounts and deletes the folders of the others' jobs",
                help="put it on a local disk, or end it in `/%n`",
            )


@slurm_rule
def namespace_path_unusable(config: Config) -> Findings:
    """The base path of jobs' private folders is relative, shared by nodes, or among those folders.

    `BasePath` of job_container.conf, or `base_path` of namespace.yaml, holds what each job sees as
    /tmp and /dev/shm, or as the folders of `Dirs`. slurmd refuses one that is the start of such a
    folder. That is a warning, since a build for several slurmds on a host, such as Debian's, adds
    the node's name to the path and starts. namespace/linux refuses a folder that is listed twice.

    Bad:

        ==> job_container.conf
        BasePath=/tmp

    Good:

        ==> job_container.conf
        BasePath=/local/jobs
    """
    for file in namespace_files(config):
        for each in file.namespaces:
            if each.base:
                found = _path_errors(config, file, each, each.base)
                yield from (evolve(finding, option=file.base_key) for finding in found)


@slurm_host_rule
def namespace_without_path(config: Config, group: HostGroup) -> Findings:
    """job_container.conf or namespace.yaml gives nodes no base path.

    slurmd refuses a NodeName line without `BasePath`, and before 23.11 a file that has none for its
    node. Later releases turn the plugin off there, so a file with none at all does nothing.

    Bad:

        ==> job_container.conf
        BasePath=/local/jobs
        NodeName=n[1-2] Dirs=/tmp

    Good:

        ==> job_container.conf
        BasePath=/local/jobs
        NodeName=n[1-2] BasePath=/local/jobs Dirs=/tmp
    """
    for file in (each for each in namespace_files(config) if each.whole):
        key, is_conf = file.base_key, file.name == JOB_CONTAINER_CONF
        bare = [each for each in file.namespaces if is_conf and not each.base]
        for each in bare:
            yield error(
                "this `NodeName` line has no `BasePath`",
                each.span,
                consequence=_REFUSED,
                help="give it one: it does not take that of another line",
                option=key,
            )
        refusal = by_release(config, lambda it: not it.at_least(_OPTIONAL_SINCE))
        if not bare and not any(each.base for each in file.namespaces):
            yield (refusal or warning)(
                f"{file.name} has no `{key}`",
                file.span,
                consequence=_REFUSED if refusal else "the plugin is off, and jobs share /tmp",
                help="name a folder on each node's own disk",
                option=key,
            )
        elif (
            refusal
            and all(each.nodes for each in file.namespaces)
            and (rest := _rest(config, group, file))
        ):
            yield refusal(
                f"{file.name} has no `{key}` for {describe(rest)}",
                file.namespaces[-1].span,
                consequence=f"{_REFUSED} there",
                help="start the file with a `BasePath` line for all other nodes",
                option=key,
            )


def _rest(config: Config, group: HostGroup, file: NamespaceFile) -> set[str]:
    """A host's own copy need name no other node."""
    own = {node_name(host) for host in group.image.hosts} & config.node_lines.keys()
    named = {node for each in file.namespaces for node in hosts_of(each.nodes)}
    return (own or set(config.node_lines)) - named


@slurm_rule
def namespace_line_overridden(config: Config) -> Findings:
    """A `BasePath` line of job_container.conf comes after the lines of single nodes.

    Each line that applies to a node replaces the path of the one before, so the later line wins on
    every node.

    Bad:

        ==> job_container.conf
        NodeName=n[1-2] BasePath=/nvme/jobs
        BasePath=/local/jobs

    Good:

        ==> job_container.conf
        BasePath=/local/jobs
        NodeName=n[1-2] BasePath=/nvme/jobs
    """
    for file in (each for each in namespace_files(config) if each.name == JOB_CONTAINER_CONF):
        common = [at for at, each in enumerate(file.namespaces) if not each.nodes]
        last = file.namespaces[common[-1]].base if common else None
        earlier = (each.base for each in file.namespaces[: max(common, default=0)])
        if last and (lost := next((it for it in earlier if it and it.text != last.text), None)):
            yield warning(
                "this `BasePath` replaces that of an earlier line on every node",
                last.span,
                related=(Label(lost.span, "never used"),),
                help="keep one line for all nodes, and put it before the `NodeName` lines",
                option="BasePath",
            )
