"""What a configless controller cannot hand to its nodes."""

import posixpath
from collections.abc import Iterator

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.diagnostics import Label, Span
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, rule
from hacfg.rules.reporting import graded
from hacfg.slurm.config import Config
from hacfg.slurm.includes import NESTED_FROM_TOP
from hacfg.slurm.plugin_files.plugstack import includes_beside
from hacfg.slurm.served import RELATIVE_SINCE
from hacfg.slurm.services import ENABLE_CONFIGLESS, FILES, PLUGSTACK_CONF

_INCLUDES_SINCE = "22.05"
_PLUGSTACK_INCLUDES_SINCE = "23.11.4"


@frozen
class _Wanted:
    """A path that a node follows in the files that it has fetched."""

    option: str
    file: str
    path: str
    span: Span
    served_since: str
    if_lacking: str


def _wanted(config: Config) -> Iterator[_Wanted]:
    for file in (each for each in config.all_files if FILES[each.name].served):
        effect = f"a node that fetches {file.name} waits a minute for it, and then refuses the file"
        for path, span in config.includes(file):
            is_from_top = span.source is file.sources[0] or config.since(NESTED_FROM_TOP)
            if is_from_top and "*" not in path:  # the reader refuses a wildcard
                yield _Wanted("Include", file.name, path, span, _INCLUDES_SINCE, effect)
        for option, since in RELATIVE_SINCE.items():
            effect = "a node that fetches slurm.conf cannot run it"
            for value in file.all(option) if config.since(since) else ():
                if not value.text.startswith("/"):
                    yield _Wanted(option, file.name, value.text, value.span, since, effect)
    for span in () if config.get("PlugStackConfig") else includes_beside(config.image):
        effect = f"a node that fetches {PLUGSTACK_CONF} runs jobs without these plugins"
        if not span.text.startswith("/"):  # a plugin's package may put that on each node
            since = _PLUGSTACK_INCLUDES_SINCE
            yield _Wanted("include", PLUGSTACK_CONF, span.text, span, since, effect)


def _obstacle(config: Config, wanted: _Wanted) -> tuple[str, str] | None:
    """What the controller does not hand out, and the fix."""
    path, shared = wanted.path, "install it on every node, and write its full path"
    is_absolute = path.startswith("/")
    # A folder elsewhere may be shared, and a site says which hosts get each file.
    if path.startswith("..") or (
        is_absolute and (config.is_from_a_site or not path.startswith(f"{SLURM_DIR}/"))
    ):
        return None
    if config.before(wanted.served_since):
        fix = f"put its lines into {wanted.file}, or {shared}"
        return None if is_absolute else (f"nothing included before {wanted.served_since}", fix)
    if not set("*?[").isdisjoint(path):
        return "nothing that a wildcard matches", f"name each file, or {shared}"
    bare = f"keep it beside slurm.conf, and write just `{posixpath.basename(path)}`"
    if is_absolute:
        return "no file that is named by its full path", f"unless each node has a copy, {bare}"
    return ("no file that is named with a folder", f"{bare}; or {shared}") if "/" in path else None


@rule
def slurm_file_not_served(deployment: Deployment) -> Findings:
    """With `enable_configless`, an include or a script is named so that no node is handed it.

    The controller hands out only what lies beside slurm.conf and is named without a folder or a
    wildcard. It hands out no included file before 22.05, and none of plugstack.conf before
    23.11.4. It is an error if a node is known to fetch its files, and otherwise a warning. A full
    path outside /etc/slurm is taken to be on every node.

    Bad:

        ==> slurm.conf
        SlurmctldParameters=enable_configless
        ==> plugstack.conf
        include spank-*.conf

    Good:

        ==> slurm.conf
        SlurmctldParameters=enable_configless
        ==> plugstack.conf
        include spank-x11.conf
        ==> /etc/slurm/spank-x11.conf
        optional x11.so
    """
    serving = [each for each in deployment.distinct_slurm if each.is_configless]
    if not serving:
        return
    nodes = [each for each in deployment.services("slurmd") if not each.group.runs("slurmctld")]
    if nodes and not deployment.fetching:
        return  # they have files of their own
    shipped = deployment.shipped
    for config in serving:
        flags = config.get("SlurmctldParameters")
        assert flags
        for wanted in _wanted(config):
            is_shipped = shipped and shipped.at(f"{SLURM_DIR}/{wanted.path}", is_glob=True)
            if is_shipped and wanted.file != PLUGSTACK_CONF:
                continue  # companion-missing
            if found := _obstacle(config, wanted):
                yield graded(bool(deployment.fetching) and not wanted.path.startswith("/"))(
                    f"`{wanted.option}` in {wanted.file} names {wanted.path}, "
                    f"and with `{ENABLE_CONFIGLESS}` slurmctld hands out {found[0]}",
                    wanted.span,
                    related=(Label(flags.span_of(ENABLE_CONFIGLESS)),),
                    consequence=wanted.if_lacking,
                    help=found[1],
                    option=wanted.option,
                )
