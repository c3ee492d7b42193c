"""Slurm's cgroup plugins, against cgroup.conf, the release and the nodes' systems."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Label, Span, in_words
from hacfg.native.image import SLURM_DIR
from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, error, rule, slurm_host_rule, slurm_rule, warning
from hacfg.rules.reporting import by_release, label_of
from hacfg.slurm.config import Config, File, Value
from hacfg.slurm.services import CGROUP_CONF, SERVICES

_PLUGINS = ("ProctrackType", "TaskPlugin", "JobAcctGatherType")
_MEMORY_CONSTRAINTS: tuple[str, ...] = ("ConstrainRAMSpace", "ConstrainSwapSpace")
_CONSTRAINTS = ("ConstrainCores", "ConstrainDevices", *_MEMORY_CONSTRAINTS)
# The hierarchy that a system boots with, and whether a kernel parameter can give it the other.
# Systems that changed between their minor releases are left out.
_HIERARCHIES = {
    "el7": ("v1", False),
    **dict.fromkeys(("el8", "ubuntu20"), ("v1", True)),
    **dict.fromkeys(("debian11", "debian12", "debian13", "el9"), ("v2", True)),
    **dict.fromkeys(("ubuntu22", "ubuntu23", "ubuntu24", "ubuntu25"), ("v2", True)),
    **dict.fromkeys(("debian14", "el10", "ubuntu26"), ("v2", False)),
}


def _cgroup_options(config: Config) -> list[str]:
    """The options that choose a cgroup plugin, even by default."""
    return [key for key in _PLUGINS if "/cgroup" in (config.plugin(key) or "")]


def _span_of_first(config: Config, keys: list[str]) -> Span:
    given = next(filter(None, map(config.get, keys)), None)
    return given.span if given else next(config.files).span


def _listed(keys: list[str]) -> str:
    return in_words(f"`{key}`" for key in keys)


@rule
def slurm_cgroup_conf_missing(deployment: Deployment) -> Findings:
    """A cgroup plugin has no cgroup.conf, without which it cannot load before 23.02.

    Those releases know where cgroups are mounted only once they have read the file, even an empty
    one. `proctrack/cgroup` is the default from 17.11. In later releases it is a warning that
    `task/cgroup` limits nothing without the file.

    Bad, on Slurm 22.05:

        ==> slurm.conf
        ProctrackType=proctrack/cgroup

    Good, on Slurm 22.05:

        ==> slurm.conf
        ProctrackType=proctrack/cgroup
        ==> cgroup.conf
        ConstrainCores=yes
    """
    supplied = {config.slurm for config in deployment.slurm if config.cgroup}
    for config in (each for each in deployment.slurm if not each.cgroup):
        report = by_release(config, lambda version: not version.at_least("23.02"))
        keys, group = _cgroup_options(config), deployment.group_of(config.image)
        effect = "before Slurm 23.02 the plugin cannot load, and the node runs no jobs"
        if not report and config.image.complete and "TaskPlugin" in keys:
            report, keys, effect = warning, ["TaskPlugin"], "the plugin limits nothing without it"
        if not keys or not report or not _stands_for_nodes(config, group, supplied):
            continue
        if not config.image.files.shows(f"{SLURM_DIR}/{CGROUP_CONF}"):
            deployment.caveats.skip("whether the nodes have the cgroup.conf that Slurm needs")
            continue
        yield report(
            f"there is no cgroup.conf for the cgroup plugin of {_listed(keys)}",
            _span_of_first(config, keys),
            consequence=effect,
            help="put a cgroup.conf beside slurm.conf on every node, or choose other plugins",
            hosts=config.image.hosts,
            option=keys[0],
        )


def _stands_for_nodes(config: Config, group: HostGroup, supplied: set[File | None]) -> bool:
    """A controller's folder is taken for the nodes' too, unless another host has the file."""
    if group.runs("slurmd"):
        return True
    is_any_host = not config.nodes and not group.runs(*SERVICES)  # nothing says whose it is
    may_be_copied = group.may_run("slurmctld") or is_any_host
    return may_be_copied and not group.has_listed_services and config.slurm not in supplied


@slurm_rule
def slurm_constraint_not_enforced(config: Config) -> Findings:
    """cgroup.conf constrains cores, memory or devices, and `TaskPlugin` lacks `task/cgroup`.

    Only that plugin enforces them. Without it jobs may use all that the node has. From 23.02 it
    limits memory only if `SelectTypeParameters` schedules memory. Each is an error in a site that
    sets both itself.

    Bad:

        ==> slurm.conf
        TaskPlugin=task/affinity
        ==> cgroup.conf
        ConstrainRAMSpace=yes

    Good:

        ==> slurm.conf
        TaskPlugin=task/cgroup,task/affinity
        ==> cgroup.conf
        ConstrainRAMSpace=yes
    """
    plugins, resources = config.plugin("TaskPlugin"), config.option("SelectTypeParameters")
    if not config.cgroup or plugins is None:
        return
    if "cgroup" not in plugins:
        keys, cause, lacks = _CONSTRAINTS, "TaskPlugin", "`task/cgroup`"
        fix = "add `task/cgroup` to `TaskPlugin`"
    elif resources is not None and "memory" not in resources.lower() and config.since("23.02"):
        keys, cause, lacks = _MEMORY_CONSTRAINTS, "SelectTypeParameters", "memory"
        fix = "schedule memory too, as with `SelectTypeParameters=CR_Core_Memory`"
    else:
        return
    values = (config.cgroup.get(key) for key in keys if _is_set_by_admin(config, key))
    if asked := [value for value in values if value and value.boolean]:
        yield (error if config.image.generated else warning)(
            f"nothing enforces {_listed([it.name for it in asked])}, as `{cause}` has no {lacks}",
            asked[0].span,
            related=label_of(config.get(cause)),
            consequence="jobs may use more than they were given",
            help=fix,
            option=asked[0].name,
        )


@slurm_rule
def gpus_not_confined(config: Config) -> Findings:
    """Jobs share nodes that have GPUs, and cgroup.conf does not set `ConstrainDevices`.

    Slurm then only names a job's GPUs in its environment. A job that asks for none, or that does
    not read those variables, uses the GPUs of others. `ConstrainDevices=no` says that it is meant.

    Bad:

        ==> slurm.conf
        TaskPlugin=task/cgroup
        NodeName=g1 Gres=gpu:2
        ==> cgroup.conf
        ConstrainCores=yes

    Good:

        ==> slurm.conf
        TaskPlugin=task/cgroup
        NodeName=g1 Gres=gpu:2
        ==> cgroup.conf
        ConstrainCores=yes
        ConstrainDevices=yes
    """
    return constraint_findings(config, "gpus-not-confined")


@slurm_rule
def cgroup_percent_too_low(config: Config) -> Findings:
    """`AllowedRAMSpace` or `MaxRAMPercent` is 10 or less, as if it were a factor or a margin.

    Both are percentages: of a job's memory, and of the node's. With `AllowedRAMSpace=1` a job is
    killed at a hundredth of what it asked for.

    Bad:

        ==> slurm.conf
        TaskPlugin=task/cgroup
        ==> cgroup.conf
        ConstrainRAMSpace=yes
        AllowedRAMSpace=1.1

    Good:

        ==> slurm.conf
        TaskPlugin=task/cgroup
        ==> cgroup.conf
        ConstrainRAMSpace=yes
        AllowedRAMSpace=110
    """
    return constraint_findings(config, "cgroup-percent-too-low")


def _is_set_by_admin(config: Config, key: str) -> bool:
    """hacfg writes constraints unasked, and a site that drops the plugin does not want them."""
    site = config.image.site
    block = site.slurm.cgroup if site and site.slurm else None
    asked = {option.key.text.lower() for option in block.options} if block else set()
    return not config.is_from_a_site or key.lower() in asked


@slurm_rule
def slurm_cgroups_disabled(config: Config) -> Findings:
    """cgroup.conf turns cgroups off, and slurm.conf chooses a plugin that needs them.

    slurmd exits. `proctrack/cgroup` is such a plugin, and is the default.

    Bad:

        ==> slurm.conf
        ProctrackType=proctrack/cgroup
        ==> cgroup.conf
        CgroupPlugin=disabled

    Good:

        ==> slurm.conf
        ProctrackType=proctrack/linuxproc
        ==> cgroup.conf
        CgroupPlugin=disabled
    """
    return constraint_findings(config, "slurm-cgroups-disabled")


@slurm_rule
def over_memory_kill_unusable(config: Config) -> Findings:
    """`OverMemoryKill` is set beside a cgroup limit on memory, or with nothing to measure memory.

    Slurm takes one way of limiting memory: with `task/cgroup` and `ConstrainRAMSpace` or
    `ConstrainSwapSpace` too, slurmctld and slurmd exit. Without a `JobAcctGatherType` no job is
    ever killed, which in `lint` is a warning.

    Bad:

        ==> slurm.conf
        TaskPlugin=task/cgroup
        JobAcctGatherType=jobacct_gather/linux
        JobAcctGatherParams=OverMemoryKill
        ==> cgroup.conf
        ConstrainRAMSpace=yes

    Good:

        ==> slurm.conf
        TaskPlugin=task/cgroup
        JobAcctGatherType=jobacct_gather/linux
        ==> cgroup.conf
        ConstrainRAMSpace=yes
    """
    value = config.get("JobAcctGatherParams")
    if not value or "overmemorykill" not in value.flags:
        return
    if limit := _memory_constraint(config):
        yield error(
            f"`OverMemoryKill` and `{limit.name}` exclude each other",
            value.span_of("OverMemoryKill"),
            related=(Label(limit.span, "which `task/cgroup` enforces"),),
            consequence="slurmctld and slurmd exit",
            help="keep one; the cgroup's limit is the more exact",
            option=value.name,
        )
    elif config.plugin("JobAcctGatherType") == "jobacct_gather/none":
        yield (error if config.image.generated else warning)(
            "`OverMemoryKill` needs a `JobAcctGatherType`",
            value.span_of("OverMemoryKill"),
            consequence="nothing measures a job's memory, so none is killed",
            help="set `JobAcctGatherType=jobacct_gather/linux`",
            option=value.name,
        )


def _memory_constraint(config: Config) -> Value | None:
    is_disabled = config.option("CgroupPlugin", CGROUP_CONF) == "disabled"
    if is_disabled or "cgroup" not in (config.plugin("TaskPlugin") or ""):
        return None
    limits = (config.get(key, CGROUP_CONF) for key in _MEMORY_CONSTRAINTS)
    return next((each for each in limits if each and each.boolean), None)


def _node_systems(group: HostGroup) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each system that nodes with these files run, and those nodes."""
    image, site = group.image, group.image.site
    if site and site.slurm:
        nodes = site.slurm.nodes
        # A controller hands its files to configless nodes, and is often all that `lint` is given.
        if not group.runs("slurmctld") and image.hosts:
            nodes = image.host_set & nodes
        by_system = site.names_by(nodes, lambda facts: facts.os.name if facts.os else None)
        yield from ((name, tuple(hosts)) for name, hosts in by_system.items() if name)
    elif image.system and group.runs("slurmd"):
        yield image.system.name, image.hosts


@slurm_host_rule
def slurm_cgroup_version(config: Config, group: HostGroup) -> Findings:
    """Slurm is set for one version of cgroups, and the nodes' system boots with the other.

    Releases before 22.05 know only v1. Debian from 11, Ubuntu from 22.04 and EL from 9 boot with
    v2. A `CgroupPlugin` for the other version is a warning where a kernel parameter can switch the
    system over, and else an error.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { cgroup { CgroupPlugin = "cgroup/v1" } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
    """
    plugin = config.get("CgroupPlugin", CGROUP_CONF)
    too_old = by_release(config, lambda version: not version.at_least("22.05"))
    chosen = plugin.text.removeprefix("cgroup/") if plugin else None
    for system, hosts in _node_systems(group) if too_old or chosen in ("v1", "v2") else ():
        keys = _cgroup_options(config)
        booted, can_switch = _HIERARCHIES.get(system, (None, True))
        if too_old and keys and booted == "v2":
            yield too_old(
                f"Slurm {config.version} cannot use the cgroup v2 of {system} for {_listed(keys)}",
                _span_of_first(config, keys),
                consequence="the plugins cannot load, and the nodes run no jobs",
                help="upgrade to 22.05 or later, or use `proctrack/linuxproc` and `task/affinity`",
                hosts=hosts,
                option=keys[0],
            )
        elif plugin and keys and booted and chosen in ("v1", "v2") and chosen != booted:
            unless = f", unless the nodes are booted with {chosen}" if can_switch else ""
            yield (warning if can_switch else error)(
                f"`CgroupPlugin` is for cgroup {chosen}, and {system} boots with {booted}",
                plugin.span,
                consequence=f"the plugins cannot load{unless}",
                help="write `autodetect`",
                hosts=hosts,
                option="CgroupPlugin",
            )
