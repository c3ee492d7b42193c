"""Asks HTCondor's, Slurm's and the services' files on a host about one option."""

from functools import cache, cached_property

from hacfg.compiler import Compiled
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import NOWHERE, Code, DiagnosticError, Report, did_you_mean, error, in_words
from hacfg.htcondor.lower import HTCondorLowering
from hacfg.htcondor.names import Names
from hacfg.model.hostset import Member, name_of
from hacfg.model.munge import MUNGE_FIELDS
from hacfg.munge.flags import FLAGS
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.options import check_options
from hacfg.slurm.services import TOPOLOGY_CONF
from hacfg.slurm.tables import CATALOG, OPTION_TABLES
from hacfg.why.answer import HIDDEN, Answer, Explanation, is_configured
from hacfg.why.fields import Fields
from hacfg.why.hosts import hosts_called, samples
from hacfg.why.htcondor import HTCondorHost
from hacfg.why.outline import Outline
from hacfg.why.services import Services, flag_for, settings_in
from hacfg.why.slurm import SlurmHost
from hacfg.why.view import FolderView

_OTHER_TABLES = {
    "topology": TOPOLOGY_CONF,
    "switch": "a switch",
    "nodeset": "a NodeSet",
}  # no block sets these


class Inquiry:
    """About a site that compiled with no error."""

    def __init__(self, compiled: Compiled) -> None:
        assert compiled.source
        assert compiled.site
        assert compiled.deployment
        self._site, self._deployment = compiled.site, compiled.deployment
        self._folders = {folder.name: folder for folder in compiled.folders or ()}
        self._fields = Fields(compiled.site, Outline(compiled.source))
        self._programs, self._view = cache(self._programs_on), cache(self._view_of)

    def explain(self, name: str, option: str) -> Explanation:
        """Raises DiagnosticError for an unknown name, or a role whose hosts differ in it."""
        first, *others = hosts = samples(self._site, hosts_called(self._site, name))
        answers = self.answers(first, option)
        for other in others:
            if _values(theirs := self.answers(other, option)) != _values(answers):
                raise _ambiguous(name, option, (first, answers), (other, theirs))
        note = f"All of `{name}` agree. These lines are {name_of(first)}'s." if hosts[1:] else None
        group = self._group_of(first)
        return Explanation(
            host=first if isinstance(first, str) else None,
            role=self._fields.role_of(first),
            folder=group.image.name if group else None,
            image=self._site.facts[first].image,
            answers=answers,
            note=note if answers else self._note_on_absence(name, option),
        )

    def answers(self, host: Member, option: str) -> tuple[Answer, ...]:
        """Places where nobody sets the option count only if there are no others."""
        places = [each for program in self._programs(host) for each in program.answers(option)]
        configured = [answers for answers in places if any(map(is_configured, answers))]
        return tuple(each for answers in configured or places for each in answers)

    def _group_of(self, host: Member) -> HostGroup | None:
        return next((it for it in self._deployment.groups if it.hosts.has_member(host)), None)

    def _view_of(self, group: HostGroup) -> FolderView:
        return FolderView(self._site, self._folders[group.image.name])

    def _programs_on(self, host: Member) -> list[HTCondorHost | SlurmHost | Services]:
        if not (group := self._group_of(host)):
            return []
        site, fields, view = self._site, self._fields, self._view(group)
        found: list[HTCondorHost | SlurmHost | Services] = []
        if site.htcondor and site.htcondor.hosts.has_member(host):
            found.append(HTCondorHost(fields, self._lowering, view.folder, host))
        if site.slurm and site.slurm.hosts.has_member(host):
            found.append(SlurmHost(fields, self._cluster, group, host, self._view))
        return [*found, Services(fields, view, host)]

    @cached_property
    def _lowering(self) -> HTCondorLowering:
        assert self._site.htcondor
        return HTCondorLowering(self._site, self._site.htcondor, Report())

    @cached_property
    def _cluster(self) -> Cluster:
        site = self._site
        assert site.slurm
        return Cluster(site, site.slurm, check_options(site, site.slurm, Report()))

    def _note_on_absence(self, name: str, option: str) -> str:
        """For an option that the host does not read. Raises DiagnosticError if no host could."""
        configs = self._deployment.htcondor
        names = Names((each.name.text for config in configs for each in config.definitions), ())
        tables = {place.table_name: place.native for place in OPTION_TABLES} | _OTHER_TABLES
        homes = [what for it, what in tables.items() if option in CATALOG.table(it)]
        is_own = any(each.key == option.upper() for c in configs for each in c.definitions)
        if is_own or (names.find(option) and not names.is_guessed(option)):
            homes.append("HTCondor")
        homes += ["munged"] if flag_for(option) in FLAGS else []
        files = {file for folder in self._folders.values() for file in folder.bundle.files}
        written = {each.name for each in settings_in(files)}
        if not homes and not {option.lower(), flag_for(option)} & set(map(str.lower, written)):
            known = [*written, *(names.near(option) if self._site.htcondor else ())]
            known += (name for it in tables if self._site.slurm for name in CATALOG.table(it))
            known += (*MUNGE_FIELDS, *FLAGS) if self._site.munge_duties else ()
            fix = did_you_mean(option, (each.lstrip("-") for each in known), "check its spelling")
            message = f"`{option}` is no option of HTCondor, Slurm or munge"
            raise DiagnosticError(error(Code.UNKNOWN_OPTION, message, NOWHERE, help=fix))
        host_set = f": it is an option of {in_words(homes)}" if homes else ""
        return f"`{option}` does not apply to {name}{host_set}."


def _values(answers: tuple[Answer, ...]) -> list[tuple[str, str | None, str | None]]:
    return [(answer.option, answer.scope, answer.value) for answer in answers]


def _ambiguous(
    name: str, option: str, *differing: tuple[Member, tuple[Answer, ...]]
) -> DiagnosticError:
    def one(host: Member, answers: tuple[Answer, ...]) -> str:
        values = (HIDDEN if each.secret else each.value or "no value" for each in answers)
        who = host if isinstance(host, str) else "a dynamic host"
        return f"{who} has {in_words(dict.fromkeys(values))}"

    message = f"the hosts of `{name}` differ in `{option}`"
    effect = "; ".join(one(*pair) for pair in differing)
    return DiagnosticError(
        error(Code.UNKNOWN_NAME, message, NOWHERE, consequence=effect, help="name one host")
    )
