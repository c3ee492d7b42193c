"""Slurm's effective configuration on one host. Rules import all that they need from here."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.version import Version
from hacfg.native.image import Image
from hacfg.slurm import defaults, devices
from hacfg.slurm.devices import GresLine, Switch
from hacfg.slurm.file import File, Record, canonical
from hacfg.slurm.nodes import Gres, NodeGroup, NodeLine, Partition, Shape, inventory
from hacfg.slurm.parse import parse
from hacfg.slurm.plugin_files import PluginFiles
from hacfg.slurm.read import Include
from hacfg.slurm.restrictions import names_any
from hacfg.slurm.services import (
    CGROUP_CONF,
    ENABLE_CONFIGLESS,
    FILES,
    GRES_CONF,
    SLURM_CONF,
    SLURMDBD_CONF,
    TABLES,
    TOPOLOGY_CONF,
)
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import UNLIMITED, Value, c_integer, whole_number

__all__ = [
    "UNLIMITED",
    "Config",
    "Controller",
    "File",
    "Gres",
    "GresLine",
    "NodeLine",
    "Partition",
    "Record",
    "Shape",
    "Switch",
    "Value",
    "whole_number",
]

_OLD_CONTROLLERS = (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))
CONTROLLER_KEYS = ("SlurmctldHost", *(key for pair in _OLD_CONTROLLERS for key in pair))
_NO_TOPOLOGY = ("topology/default", "topology/flat")


@frozen
class Controller:
    name: str  # as written; `a,b` means whichever of them runs slurmctld
    address: str | None  # None: the name is looked up
    span: Span


@frozen(eq=False, kw_only=True)
class Config:
    image: Image
    version: Version  # given, or inferred
    version_is_given: bool
    plausible: tuple[Version, ...]  # the given release, or all that fit the files equally well
    by_name: Mapping[str, File]  # those that the host has, in the order of `TABLES`; none is opaque

    @property
    def files(self) -> Iterator[File]:
        return iter(self.by_name.values())

    @cached_property
    def plugin_files(self) -> PluginFiles:
        stack = self.get("PlugStackConfig")
        return PluginFiles.of(self.image, stack.text if stack else None)

    @property
    def all_files(self) -> tuple[File, ...]:
        """With the opaque ones."""
        return (*self.files, *self.plugin_files.confs.values())

    @property
    def typed_files(self) -> list[File]:
        """With the opaque ones that a site can write as a block, and so option by option."""
        return [it for it in self.all_files if FILES[it.name].block or not FILES[it.name].opaque]

    def file(self, name: str) -> File | None:
        """Any of `TABLES`."""
        return self.plugin_files.confs.get(name) if FILES[name].opaque else self.by_name.get(name)

    @property
    def slurm(self) -> File | None:
        return self.by_name.get(SLURM_CONF)

    @property
    def slurmdbd(self) -> File | None:
        return self.by_name.get(SLURMDBD_CONF)

    @property
    def cgroup(self) -> File | None:
        return self.by_name.get(CGROUP_CONF)

    @property
    def gres(self) -> File | None:
        return self.by_name.get(GRES_CONF)

    @property
    def topology(self) -> File | None:
        return self.by_name.get(TOPOLOGY_CONF)

    @property
    def content_key(self) -> tuple[object, ...]:
        """Equal for configs that differ only in their hosts. Hosts share equal `File` objects."""
        image = self.image
        origin = (image.site, image.generated, image.complete, self.is_from_a_site)
        files = (*self.files, *self.plugin_files.sources)
        return (files, self.version, self.version_is_given, self.plausible, *origin)

    @property
    def is_from_a_site(self) -> bool:
        """Whether hacfg wrote the files, now or with a manifest, and so has checked the site."""
        image = self.image
        return image.generated or (image.site is None and image.services is not None)

    @property
    def is_whole(self) -> bool:
        """Whether all of slurm.conf was read."""
        return bool(self.slurm and self.slurm.whole)

    @property
    def shares_nodes(self) -> bool:
        return self.plugin("SelectType") in ("select/cons_res", "select/cons_tres")

    @property
    def may_rewrite_jobs(self) -> bool:
        """Whether a plugin may fill in what a job leaves out."""
        return any(self.flags(name) for name in ("JobSubmitPlugins", "CliFilterPlugins"))

    @property
    def is_configless(self) -> bool:
        """Whether slurmctld serves its files to nodes that have none."""
        return ENABLE_CONFIGLESS in self.flags("SlurmctldParameters")

    def certainly(self, holds: Callable[[Version], bool]) -> bool:
        """Whether it holds for every plausible release. If not, a finding is no error."""
        return all(map(holds, self.plausible))

    def since(self, release: str) -> bool:
        return all(version.at_least(release) for version in self.plausible)

    def before(self, release: str) -> bool:
        return not any(version.at_least(release) for version in self.plausible)

    def has_release_for(self, file: str) -> bool:
        """Whether any plausible release reads a file of this name."""
        since = FILES[file].since
        return not (since and self.before(since))

    def get(self, name: str, file: str = SLURM_CONF) -> Value | None:
        """What the file sets, if the host has it."""
        found = self.file(file)
        return found.get(name) if found else None

    def flags(self, name: str) -> dict[str, str]:
        """`Value.flags` of an option of slurm.conf. Empty if it is not set."""
        value = self.get(name)
        return value.flags if value else {}

    def option(self, name: str, file: str = SLURM_CONF) -> str | None:
        """The text in effect, or else the built-in default, or else "".

        None means unknown: it is not set, and either the file is not whole or the plausible
        releases differ.
        """
        if value := self.get(name, file):
            return value.text
        found = self.file(file)
        if not (found and self.shows_options(found)) or (name == "StoragePass" and not found.whole):
            return None
        texts = {self.default(name, file, each) for each in self.plausible}
        return texts.pop() if len(texts) == 1 else None

    def shows_options(self, file: File) -> bool:
        """Whether no option of a file is out of sight, but for the password of a build's own."""
        return file.whole or (file.name == SLURMDBD_CONF and self.image.generated)

    def assumed(self, name: str, file: str = SLURM_CONF) -> str:
        """Like `option`, but assumes that no unread file sets it."""
        value = self.get(name, file)
        return value.text if value else self.default(name, file, self.version)

    def default(self, name: str, file: str, version: Version) -> str:
        """Some defaults follow from other options."""
        name = canonical(TABLES[file], name)
        if name == "SelectTypeParameters":
            select = self.plugin("SelectType") or defaults.default("slurm", "SelectType", version)
            return defaults.select_parameters(select, version)
        if name == "UnkillableStepTimeout":
            return defaults.unkillable_step_timeout(self.number("MessageTimeout") or 0, version)
        return defaults.default(TABLES[file], name, version)

    def includes(self, file: File) -> Iterator[tuple[str, Span]]:
        """The path that each of a file's Include lines names, with `%c` filled in."""
        cluster = self.get("ClusterName")
        for source in file.sources:
            for part in parse(source, file.table, self.image.generated).parts:
                if isinstance(part, Include):
                    path = part.path.text.replace("%c", cluster.text.lower() if cluster else "%c")
                    yield path, part.path.span

    def number(self, name: str) -> int | None:
        """`option` as an integer, such as a timeout or a single port."""
        return c_integer(self.option(name) or "")

    def plugin(self, name: str) -> str | None:
        """`option` with full names: `task/affinity,task/cgroup` for `affinity,cgroup`.

        No plugin is always `…/none`, also where a release says `topology/default`.
        """
        text = self.option(name)
        if text is None:
            return None
        prefix = _prefix(canonical("slurm", name))
        items = (item.strip() for item in text.split(","))
        full = (item if "/" in item else prefix + item for item in items if item)
        return ",".join("topology/none" if item in _NO_TOPOLOGY else item for item in full)

    @cached_property
    def controllers(self) -> tuple[Controller, ...]:
        """The primary first. The old keys count only where there is no SlurmctldHost."""
        if hosts := self.slurm.all("SlurmctldHost") if self.slurm else []:
            return tuple(map(_controller, hosts))
        pairs = ((self.get(host), self.get(address)) for host, address in _OLD_CONTROLLERS)
        return tuple(
            Controller(host.text, address.text if address else None, host.span)
            for host, address in pairs
            if host
        )

    @property
    def nodes(self) -> tuple[NodeLine, ...]:
        return inventory(self.slurm).nodes

    @property
    def node_lines(self) -> Mapping[str, NodeLine]:
        """Each node's name, in order, and the first line that declares it."""
        return inventory(self.slurm).by_name

    def by_line(self, names: tuple[str, ...]) -> Mapping[NodeLine | None, Sequence[str]]:
        return inventory(self.slurm).by_line(names)

    def lines_of(self, partition: Partition) -> list[NodeLine]:
        return list(filter(None, self.by_line(partition.nodes)))

    @property
    def knows_all_nodes(self) -> bool:
        return self.is_whole and all(line.names for line in self.nodes)

    @property
    def has_dynamic_nodes(self) -> bool:
        """Whether nodes that slurm.conf does not list may join."""
        return (self.number("MaxNodeCount") or 0) > len(self.node_lines)

    @property
    def repeats_nodes(self) -> bool:
        return inventory(self.slurm).has_repeats

    @property
    def node_sets(self) -> tuple[NodeGroup, ...]:
        return inventory(self.slurm).node_sets

    @property
    def partitions(self) -> tuple[Partition, ...]:
        return inventory(self.slurm).partitions

    def partition_values(self, key: str) -> list[Value]:
        """Each once, although partitions may share it through a DEFAULT line."""
        return list(filter(None, dict.fromkeys(each.get(key) for each in self.partitions)))

    def first_restriction(self, key: str) -> Value | None:
        """The first value of a partition's `AllowAccounts` or the like that names anything."""
        return next((each for each in self.partition_values(key) if names_any(each.text)), None)

    @property
    def switches(self) -> tuple[Switch, ...]:
        return devices.switches(self.topology)

    @property
    def gres_lines(self) -> tuple[GresLine, ...]:
        return devices.gres_lines(self.gres)


def _controller(value: Value) -> Controller:
    found = re.fullmatch(r"([^()]*)\(([^()]*)\)", value.text)
    name, address = found.groups() if found else (value.text, None)
    return Controller(name, address or None, value.span)


def _prefix(name: str) -> str:
    spec = CATALOG.table("slurm").get(name)
    if not spec or not spec.values or name == "MpiDefault":
        return ""
    known = (each.partition("/")[0] + "/" for each in CATALOG.table(spec.values) if "/" in each)
    return spec.prefix or next(known, "")
