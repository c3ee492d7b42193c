"""Puts one question to each part of a host's configuration."""

from collections.abc import Iterator
from functools import cache, cached_property

from hacfg.compiler import Compiled
from hacfg.diagnostics import (
    NOWHERE,
    Code,
    DiagnosticError,
    Report,
    Source,
    did_you_mean,
    error,
    in_words,
)
from hacfg.htcondor.lower import HTCondorLowering
from hacfg.htcondor.names import Names
from hacfg.model.hostset import Member, name_of
from hacfg.model.munge import MUNGE_FIELDS
from hacfg.munge.flags import FLAGS
from hacfg.native.configuration import Folder, NativeFile, Record, Setting
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.options import check_options
from hacfg.slurm.tables import CATALOG, OPTION_TABLES
from hacfg.why.answer import HIDDEN, Answer, Explanation, is_configured
from hacfg.why.fields import Fields
from hacfg.why.hosts import has, hosts_called, samples
from hacfg.why.htcondor import HTCondorHost
from hacfg.why.outline import Outline
from hacfg.why.services import Services, flag_for
from hacfg.why.slurm import SlurmHost
from hacfg.why.view import View

_ELSEWHERE = {"topology": "topology.conf", "switch": "a switch"}  # where a site sets nothing


class Inquiry:
    """About a site that compiled with no error. `source` is its first file."""

    def __init__(self, compiled: Compiled, source: Source) -> None:
        assert compiled.site
        self._compiled, self._site = compiled, compiled.site
        self._fields = Fields(compiled.site, Outline(source))
        self._htcondor, self._slurm = cache(self._htcondor_on), cache(self._slurm_on)
        self._view = cache(self._view_of)

    def explain(self, name: str, option: str) -> Explanation:
        """Raises DiagnosticError for an unknown name, or a role whose hosts differ in it."""
        first, *others = hosts = samples(self._site, hosts_called(self._site, name))
        answers = self.answers(first, option)
        for other in others:
            if _values(theirs := self.answers(other, option)) != _values(answers):
                raise _ambiguous(name, option, (first, answers), (other, theirs))
        note = f"All of `{name}` agree. These lines are {name_of(first)}'s." if hosts[1:] else None
        folder = self._folder_of(first)
        return Explanation(
            host=first if isinstance(first, str) else None,
            role=self._fields.role_of(first),
            folder=folder.name if folder else None,
            answers=answers,
            note=note if answers else self._elsewhere(name, option),
        )

    def answers(self, host: Member, option: str) -> tuple[Answer, ...]:
        """Places where nobody sets the option count only if there are no others."""
        places = list(self._places(host, option))
        configured = [answers for answers in places if any(map(is_configured, answers))]
        return tuple(each for answers in configured or places for each in answers)

    def _places(self, host: Member, option: str) -> Iterator[list[Answer]]:
        if not self._folder_of(host):
            return
        if pool := self._htcondor(host):
            yield list(pool.answers(option))
        if cluster := self._slurm(host):
            yield from cluster.answers(option)
        yield list(Services(self._fields, self._view(host), host).answers(option))

    def _folder_of(self, host: Member) -> Folder | None:
        role = self._fields.role_of(host)
        folders = (folder for folder in self._compiled.folders or () if folder.role == role)
        return next(
            (f for f in folders if (host in f.hosts if isinstance(host, str) else f.dynamic)), None
        )

    def _view_of(self, host: Member) -> View:
        folder = self._folder_of(host)
        assert folder
        return View(self._site, folder, host)

    @cached_property
    def _lowering(self) -> HTCondorLowering:
        assert self._site.htcondor
        return HTCondorLowering(self._site, self._site.htcondor, Report())

    def _htcondor_on(self, host: Member) -> HTCondorHost | None:
        pool, folder = self._site.htcondor, self._folder_of(host)
        if not (pool and folder and has(pool.hosts, host)):
            return None
        return HTCondorHost(self._fields, self._lowering, folder, host)

    @cached_property
    def _cluster(self) -> Cluster:
        site = self._site
        assert site.slurm
        return Cluster(site, site.slurm, check_options(site, site.slurm, Report()))

    def _slurm_on(self, host: Member) -> SlurmHost | None:
        slurm = self._site.slurm
        if not (slurm and has(slurm.hosts, host)):
            return None
        fetched = not self._view(host).image.files.read("/etc/slurm/slurm.conf")
        view = self._view(slurm.controllers.first if fetched else host)
        return SlurmHost(self._fields, self._cluster, view, host, fetched=fetched)

    def _elsewhere(self, name: str, option: str) -> str:
        """For an option that the host does not read. Raises DiagnosticError if no host could."""
        deployment = self._compiled.deployment
        configs = deployment.htcondor if deployment else ()
        names = Names((each.name.text for config in configs for each in config.definitions), ())
        tables = {place.table_name: place.native for place in OPTION_TABLES} | _ELSEWHERE
        homes = [what for it, what in tables.items() if option in CATALOG.table(it)]
        is_own = any(each.key == option.upper() for c in configs for each in c.definitions)
        if is_own or (names.find(option) and not names.is_guessed(option)):
            homes.append("HTCondor")
        homes += ["munged"] * (flag_for(option) in FLAGS)
        written = self._written_by_hacfg()
        if not homes and not {option.lower(), flag_for(option)} & set(map(str.lower, written)):
            known = [*written, *(names.near(option) if self._site.htcondor else ())]
            known += (name for it in tables if self._site.slurm for name in CATALOG.table(it))
            known += (*MUNGE_FIELDS, *FLAGS) if self._site.munge_duties else ()
            fix = did_you_mean(option, (each.lstrip("-") for each in known), "check its spelling")
            message = f"`{option}` is no option of HTCondor, Slurm or munge"
            raise DiagnosticError(error(Code.UNKNOWN_OPTION, message, NOWHERE, help=fix))
        whose = f": it is an option of {in_words(homes)}" if homes else ""
        return f"`{option}` has no place on {name}{whose}."

    def _written_by_hacfg(self) -> set[str]:
        files = {file for folder in self._compiled.folders or () for file in folder.bundle.files}
        native = (file for file in files if isinstance(file, NativeFile))
        entries = (entry for file in native for each in file.sections for entry in each.entries)
        settings = (s for e in entries for s in (e.settings if isinstance(e, Record) else [e]))
        return {each.name for each in settings if isinstance(each, Setting)}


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
