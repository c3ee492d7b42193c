"""The files of Slurm's plugins, against the plugins that slurm.conf loads."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Label, Span, in_words
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, error, slurm_host_rule, slurm_rule, warning
from hacfg.rules.reporting import label_of
from hacfg.slurm.config import Config, Record, Value
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.references import PLUGINS, has_topology_yaml, is_loaded, is_read
from hacfg.slurm.services import (
    ACCT_GATHER_CONF,
    FILES,
    GATHERERS,
    HELPERS_CONF,
    PLUGIN_FILES,
    TABLES,
    TOPOLOGY_CONF,
)
from hacfg.slurm.tables import CATALOG

# The option that loads each plugin of acct_gather.conf, and the start of the plugin's name.
_GATHERERS = {it: (option, kind) for option, (kind, names) in GATHERERS.items() for it in names}
_BOTH_REFUSE = "slurmctld and slurmd refuse to start"
_CONFIG_ENDINGS = (".conf", ".config", ".cfg", ".yaml", ".yml")
_FEATURE = re.compile(r"[A-Za-z_=][A-Za-z0-9_.=]*")


@slurm_rule
def option_without_plugin(config: Config) -> Findings:
    """acct_gather.conf has an option of a plugin that slurm.conf does not load.

    Only the plugins that are loaded tell the reader their options, and any other is unknown to it.

    Bad:

        ==> slurm.conf
        ClusterName=demo
        ==> acct_gather.conf
        EnergyIPMIFrequency=30

    Good:

        ==> slurm.conf
        AcctGatherEnergyType=acct_gather_energy/ipmi
        ==> acct_gather.conf
        EnergyIPMIFrequency=30
    """
    file, reported = config.file(ACCT_GATHER_CONF), set[str]()
    for value in file.settings if file else ():
        if not (spec := CATALOG.table("acct-gather").get(value.name)):
            continue
        plugins = spec.plugins.split()
        option, prefix = _GATHERERS[plugins[0]]
        loaded = config.plugin(option)
        if loaded is None or option in reported or any(each in loaded for each in plugins):
            continue
        reported.add(option)
        wanted = in_words((f"{prefix}/{each}" for each in plugins), "or")
        yield error(
            f"`{value.name}` in acct_gather.conf needs `{option}` to load {wanted}",
            value.key_span,
            related=label_of(config.get(option), "this is loaded"),
            consequence=_BOTH_REFUSE,
            help="load it in slurm.conf, or take all its options out of acct_gather.conf",
            option=value.name,
        )


def _unread(config: Config, name: str) -> tuple[str, str] | None:
    """Why Slurm does not read a file, and the fix. An option that is written shows intent."""
    if name == TOPOLOGY_CONF and has_topology_yaml(config):
        return "topology.yaml takes its place", "move what it has to topology.yaml, and delete it"
    if is_read(config, name) is not False:
        return None
    if name in FILES and not config.has_release_for(name):
        return f"it came in {FILES[name].since}", "upgrade first, or delete the file"
    rows = [row for row in PLUGINS if row.name == name]
    if config.get(rows[0].option):
        return None
    plugins = in_words((f"`{row.plugin}`" for row in rows), "or")
    return (f"`{rows[0].option}` is not set", f"have it name {plugins}, or delete the file")


@slurm_host_rule
def slurm_file_unread(config: Config, group: HostGroup) -> Findings:
    """A file beside slurm.conf is for a plugin that is not loaded, or for a later release.

    Nothing reads it, and nothing is logged: jobs skip job_submit.lua, or are placed without regard
    to topology.conf. There is no finding if the plugin's option is set to something else.

    Bad:

        ==> slurm.conf
        ClusterName=demo
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-4]

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-4]
    """
    files = group.image.files
    candidates = {row.name for row in PLUGINS} | {it.name for it in FILES.values() if it.schema}
    for name in sorted(candidates.intersection(files.names(SLURM_DIR))):
        if (unread := _unread(config, name)) and (span := _first_statement(group, name)):
            yield warning(f"Slurm does not read {name}: {unread[0]}", span, help=unread[1])


@slurm_host_rule
def slurm_file_misnamed(config: Config, group: HostGroup) -> Findings:
    """A file beside slurm.conf has nearly the name of one that Slurm reads, and that is not there.

    Slurm opens its files by their exact names, and goes on without most of them.

    Bad:

        ==> slurm.conf
        ClusterName=demo
        ==> /etc/slurm/cgroups.conf
        ConstrainCores=yes

    Good:

        ==> slurm.conf
        ClusterName=demo
        ==> cgroup.conf
        ConstrainCores=yes
    """
    names = group.image.files.names(SLURM_DIR) if config.is_whole and group.image.complete else []
    strays = [it for it in names if it not in FILES and it.endswith(_CONFIG_ENDINGS)]
    texts = [it.text for file in config.all_files for it in file.sources] if strays else []
    texts += (each.text for each in config.plugin_files.sources)
    strays = [name for name in strays if not any(name in text for text in texts)]
    needed = {row.name for row in PLUGINS if is_loaded(config, row)}  # another rule has these
    for name in strays:
        meant = [it for it in (*TABLES, *PLUGIN_FILES) if _stem(it) == _stem(name)]
        if (
            meant
            and {*names, *needed}.isdisjoint(meant)
            and (span := _first_statement(group, name))
        ):
            fix = f"name it {in_words(meant, 'or')}"
            yield warning(f"Slurm does not read {name}", span, help=fix)


def _stem(name: str) -> str:
    """Without what people vary: the ending, the case, a plural and the joints between words."""
    return re.sub(r"[-_]|s?\.\w+$", "", name.lower())


def _first_statement(group: HostGroup, name: str) -> Span | None:
    source = group.image.files.read(f"{SLURM_DIR}/{name}")
    found = re.search(r"(?m)^[ \t]*+(?!--)([^#\s].*)", source.text) if source else None
    return source.span(*found.span(1)) if source and found else None


def _features(config: Config) -> Iterator[tuple[Record, Value | None]]:
    file = config.file(HELPERS_CONF)
    for line in file.lines if file and is_read(config, HELPERS_CONF) is not False else ():
        if all(value.name in CATALOG.table(line.table) for value in line.values):
            yield line, line.name if line.name.name == "Feature" else line.get("Feature")


@slurm_rule
def helper_feature_invalid(config: Config) -> Findings:
    """A feature in helpers.conf has no name, one that is not allowed, no helper or two helpers.

    A name has letters, digits, `_`, `.` and `=`, and starts with neither a digit nor a dot. A node
    has one program for each feature.

    Bad:

        ==> helpers.conf
        Feature=mig-on,mig-off Helper=/opt/mig

    Good:

        ==> helpers.conf
        Feature=mig=on,mig=off Helper=/opt/mig
    """
    lines = list(_features(config))
    for line, features in lines:
        if not features:
            message, fix = "this line has no `Feature`", "add `Feature=NAME`"
            yield error(message, line.span, consequence=_BOTH_REFUSE, help=fix)
        elif bad := next((it for it in features.items if not _FEATURE.fullmatch(it)), None):
            message = f"`{bad}` is not a name that a `Feature` of helpers.conf may have"
            fix = "use letters, digits, `_`, `.` and `=`, and start with a letter"
            yield error(message, features.span_of(bad), consequence=_BOTH_REFUSE, help=fix)
        elif not line.get("Helper"):
            message, effect = "this `Feature` has no `Helper`", "no node can report or change it"
            yield warning(message, features.span, consequence=effect, help="add `Helper=PROGRAM`")
    for name, helper, rival in _rivals(lines):
        yield error(
            f"the feature `{name}` has two programs as its `Helper` on one node",
            helper.span,
            related=(Label(rival.span, "the other"),),
            consequence="slurmd refuses to start",
            help="keep one, or give each line a `NodeName` of its own",
            option=helper.name,
        )


def _rivals(lines: Iterable[tuple[Record, Value | None]]) -> Iterator[tuple[str, Value, Value]]:
    """Each feature with a helper, and an earlier one that differs on the same node."""
    helpers: dict[str, dict[str | None, Value]] = {}  # by feature and node; None is every node
    for line, features in lines:
        if not (features and (helper := line.get("Helper"))):
            continue
        nodes: Sequence[str | None] = [None] if features is line.name else hosts_of(line.name)
        for name in features.items:
            known = helpers.setdefault(name, {})
            earlier = known.values() if features is line.name else map(known.get, (None, *nodes))
            if rival := next((it for it in earlier if it and it.text != helper.text), None):
                yield name, helper, rival
            known.update(dict.fromkeys(nodes, helper))
