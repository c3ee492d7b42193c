"""HTCondor's share of an imported site.

The first attempt has only the topology, and shows what hacfg derives from it. Each later one has
the files' own statements too, except those that hacfg writes itself with the same effect.
"""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from hacfg.diagnostics import Code
from hacfg.htcondor.config import Config
from hacfg.htcondor.defaults import LOCAL_FILE, ROOT_FILE
from hacfg.htcondor.derived import source_of
from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Comment, Item, Setting, wrapped
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor.arrangement import arrange
from hacfg.importer.htcondor.config_groups import HostConfigGroup, config_groups_of
from hacfg.importer.htcondor.facts import add_facts
from hacfg.importer.htcondor.fields import Fields
from hacfg.importer.htcondor.group_statements import GroupStatements
from hacfg.importer.htcondor.hosts import HostAssignment, most_frequent
from hacfg.importer.htcondor.modernise import PRIVATE_FILE
from hacfg.importer.htcondor.networks import add_networks
from hacfg.importer.htcondor.queues import add_job_storage, find_queues, names_of
from hacfg.importer.htcondor.release import fitting_release
from hacfg.importer.htcondor.statement_writer import StatementWriter
from hacfg.importer.htcondor.statements import Statement
from hacfg.importer.originals import Originals
from hacfg.importer.topology import Topology
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.model.version import Version
from hacfg.native.image import Image
from hacfg.plan.compare.htcondor.configs import config_of, inputs_of, installed_over

_ABOUT_NAMES = (Code.UNKNOWN_OPTION, "name-never-read")  # the findings that `define` would silence
Generated = dict[Config, list[str]]  # each built config, and the hosts of one group that get it


class HTCondorImport:
    def __init__(self, files: Originals, draft: Draft) -> None:
        configs, asked = files.deployment.htcondor, files.htcondor_version
        listed = most_frequent([str(each.image.htcondor_version or "") for each in configs])
        self._draft, self._block = draft, Block("htcondor")
        self._version = asked or (Version(listed) if listed else fitting_release(files))
        self._head: list[Item] = [Setting("version", literals.string(str(self._version)))]
        if not (asked or listed):
            why = "which fits the files; --htcondor-version names another"
            self._head[0].comments = draft.assume(f"HTCondor {self._version}, {why}")
        groups = config_groups_of(files, self._version, draft)
        assignment = HostAssignment(groups, files.manifest, draft)
        queues = find_queues(groups, draft)
        add_job_storage(groups, queues, draft)
        add_facts(groups, draft)
        network = add_networks(groups, draft)
        if not asked:
            draft.add_releases("htcondor_version", self._version)
        self._fields = Fields(groups, assignment, queues, network, files.manifest, draft)
        self._statements = {group: GroupStatements(group) for group in groups}
        self._has_started = False
        unknown = (each for each in files.lint_findings if each.rule in _ABOUT_NAMES)
        self._typos = {each.option.upper() for each in unknown if each.option}

    def blocks(self, topology: Topology) -> list[Item]:
        self._topology = topology
        self._head += self._fields.items(topology)
        domain = self._draft.fields.get("domain", self._draft.name or "").strip('"')
        self._write([each.first_statements(domain) for each in self._statements.values()])
        return [*self._private_file(), self._block]

    def _private_file(self) -> Iterator[Block]:
        if groups := [each for each in self._statements if each.modernised.has_private_file]:
            hosts = self._topology.set_of(names_of(groups))
            yield Block(f"secret {literals.string(PRIVATE_FILE)}", [Setting("hosts", hosts)])

    def reconcile(self, attempt: Attempt) -> bool:
        site, deployment = attempt.compiled.site, attempt.compiled.deployment
        generated: dict[str, Config] = {}
        for config in deployment.htcondor if deployment else ():
            generated |= dict.fromkeys(map(name_of, config.image.host_set.members), config)
        changed = not self._has_started
        for group, statements in self._statements.items() if site else ():
            assert site
            configs = grouped_by(filter(generated.get, names_of([group])), generated.__getitem__)
            if self._has_started:
                changed |= statements.reconcile(list(self._pairs(group, configs, site)))
            else:
                statements.start_from(list(configs), _derived(group, site))
        if changed:
            self._has_started = True
            self._write([list(each.statements()) for each in self._statements.values()])
            self._block.items += self._adopted_comment()
        return changed

    def _pairs(
        self, group: HostConfigGroup, configs: Generated, site: Site
    ) -> Iterator[tuple[Config, Config]]:
        """Old and new configs. Two hosts show whether a value follows the host's name."""
        for config, hosts in configs.items():
            if inputs_of(group.config) == inputs_of(config):
                continue
            image = config.image
            old = evolve(group.image, system=image.system, htcondor_version=image.htcondor_version)
            new = self._installed(old, evolve(image, unnamed=None))
            named = [host for host in hosts if host in site.facts and group.has_real_names]
            samples = [named[0], *named[1:][-1:]] if len(named) == len(hosts) else [None]
            for host in samples:
                before, after = (config_of(it, host, site if host else None) for it in (old, new))
                if before and after:
                    yield before, after

    def _installed(self, old: Image, generated: Image) -> Image:
        installed = installed_over(old, generated)
        config, local = config_of(installed), generated.files.read(LOCAL_FILE)
        if installed is generated or (config and local in config.sources):
            return installed
        self._draft.note(
            f"{ROOT_FILE} does not lead to {LOCAL_FILE}, which hacfg writes: "
            "put the package's own file back when you roll out"
        )
        return generated

    def _write(self, per_group: Sequence[Sequence[Statement]]) -> None:
        groups, blocks = list(self._statements), arrange(per_group)
        daemons = {name for each in groups for name in each.config.daemons}
        every = [each for _, block in blocks for each in block]
        writer = StatementWriter(every, daemons, self._version, self._typos)
        items = [*self._head, Comment(), *writer.declarations()]
        for owners, statements in blocks:
            if len(owners) == len(groups):
                items += [Comment(), *writer.items(statements, nested=False)]
            else:
                hosts = self._topology.set_of(names_of([groups[at] for at in owners]))
                items.append(Block(f"on {hosts}", list(writer.items(statements, nested=True))))
        self._block.items = items

    def _adopted_comment(self) -> Iterable[Item]:
        by_hand = (each for group, each in self._statements.items() if not group.is_generated)
        names = sorted({name.upper() for each in by_hand for name in each.adopted})
        lead = "The files also set these, as the fields above or the package do: "
        return [Comment(comments=wrapped(f"{lead}{', '.join(names)}."))] if names else []


def _derived(group: HostConfigGroup, site: Site) -> set[str]:
    hosts, keys = HostSet.of(names_of([group])), {it.key for it in group.modernised.statements}
    return {key for key in keys if site.htcondor and source_of(key, hosts, site.htcondor)}
