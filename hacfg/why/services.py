"""The flags of munged and slurmd, and the lines of the system's own files."""

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from hacfg.diagnostics import Span
from hacfg.model.hostset import Member
from hacfg.model.munge import FIELD_OF_FLAG, Munge
from hacfg.munge.flags import FLAGS
from hacfg.munge.lower import MungeLowering
from hacfg.munge.services import MUNGE
from hacfg.native.configuration import File, NativeFile, Record, Setting
from hacfg.native.system import ASSIGNMENTS, ENVIRONMENT
from hacfg.slurm.rest import SLURMRESTD
from hacfg.why.answer import Answer, Kind, Origin
from hacfg.why.fields import Fields
from hacfg.why.hosts import profile_of
from hacfg.why.reasons import derivation
from hacfg.why.view import FolderView


def flag_for(option: str) -> str:
    """munged's flag for a name without its dashes, or for a field of the `munge` block."""
    name = option.lower()
    of_field = next((flag for flag, field in FIELD_OF_FLAG.items() if field == name), None)
    return of_field or "--" + name.lstrip("-").replace("_", "-")


def settings_in(files: Iterable[File]) -> Iterator[Setting]:
    """Of the files that hacfg writes, with those in their records."""
    native = (file for file in files if isinstance(file, NativeFile))
    entries = (entry for file in native for each in file.sections for entry in each.entries)
    settings = (s for e in entries for s in (e.settings if isinstance(e, Record) else [e]))
    return (each for each in settings if isinstance(each, Setting))


@frozen
class Services:
    fields: Fields
    view: FolderView
    host: Member

    def answers(self, option: str) -> Iterator[list[Answer]]:
        flag = flag_for(option)
        found = [
            self._answer(file, span, setting)
            for file, span, setting in self._settings()
            if setting.name.lower() in (option.lower(), flag)
        ]
        is_munges = flag in FLAGS and MUNGE.name in self.view.folder.bundle.services
        yield found or ([self._left_out(flag)] if is_munges else [])

    def _settings(self) -> Iterator[tuple[NativeFile, Span, Setting]]:
        for file in self.view.folder.bundle.files:
            if isinstance(file, NativeFile) and file.format in (ASSIGNMENTS, ENVIRONMENT):
                for span, entry in self.view.entries(file):
                    if isinstance(entry, Record):
                        variable, *flags = entry.settings
                        words = " ".join(f"{flag.name}={flag.value}" for flag in flags)
                        yield file, span, evolve(variable, value=words)
                        yield from ((file, span, flag) for flag in flags)
                    elif isinstance(entry, Setting) and entry.name == "Environment":
                        name, _, value = entry.value.partition("=")
                        yield file, span, evolve(entry, name=name, value=value)
                    elif isinstance(entry, Setting):
                        yield file, span, entry

    def _answer(self, file: NativeFile, span: Span, setting: Setting) -> Answer:
        name, program = setting.name, "munge" if "munge" in file.path else "slurm"
        table = SLURMRESTD if SLURMRESTD in file.path else "service"
        origin, lost = derivation(self.fields, self.host, table, name, setting.value)
        field = FIELD_OF_FLAG.get(name)
        if field and (given := self.fields.find(f"munge.{field}", self.host)):
            usual = self._flags_without_the_block().get(name)
            lost = [*([evolve(origin, value=usual)] if usual else []), *given.overridden]
            origin = Origin(Kind.SET, name, setting.value, lines=tuple(given.lines))
        if name in FLAGS and (own := FLAGS[name].default):
            lost.insert(0, Origin(Kind.BUILT_IN, name, own))
        return Answer(
            program=program,
            option=name,
            value=setting.value,
            origins=[origin],
            overrode=lost,
            **self.view.location(span),
        )

    def _flags_without_the_block(self) -> dict[str, str]:
        site = self.fields.site
        profile = profile_of(site, self.host, site.munge_duties)
        bundle = MungeLowering(evolve(site, munge=Munge())).lower(profile)
        return {each.name: each.value for each in settings_in(bundle.files)}

    def _left_out(self, flag: str) -> Answer:
        version, value = self.fields.site.facts[self.host].munge, FLAGS[flag].default
        reason = None if value else "see `man munged`"
        if not FLAGS[flag].known_to(version):
            reason = f"munge {version} has no such flag"
        origin = Origin(Kind.BUILT_IN, flag, value, reason)
        return Answer(program="munge", option=flag, value=value, origins=[origin])
