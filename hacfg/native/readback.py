"""A build's own output as images, so that the rules read it as they would any other files."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from hacfg.diagnostics import NOWHERE, Diagnostic, Label, Source, Span
from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.model.topology import pure_path
from hacfg.native.configuration import CopiedFile, Entry, File, Folder, NativeFile, Passage, Record
from hacfg.native.image import CONDOR_DIR, Caveats, FilesInMemory, Image
from hacfg.native.render import Rendered
from hacfg.syntax.files import decode

_WINDOWS_DROP_INS = "C:\\condor\\config"


class Readback:
    def __init__(self, site: Site, rendered: Mapping[NativeFile, Rendered]) -> None:
        self._site = site
        self._sources: dict[File, Source] = {file: each.source for file, each in rendered.items()}
        self._rendered = {each.source: each for each in rendered.values()}

    def images(self, folders: Sequence[Folder], caveats: Caveats) -> Iterator[Image]:
        for folder in folders:
            files = FilesInMemory(
                {read_as(f.path, f.stored_as): self._source(f) for f in folder.bundle.files}
            )
            image = Image(
                name=folder.name, files=files, caveats=caveats, complete=True, generated=True
            )
            yield from images_in_site(image, self._site, folder, folder.hosts)

    def _source(self, file: File) -> Source:
        if isinstance(file, CopiedFile) and file not in self._sources:
            self._sources[file] = decode(file.source, file.content)
        return self._sources[file]

    def relocate(self, finding: Diagnostic) -> Diagnostic:
        """Moves a finding from generated text to the place in the site that it came from."""
        span, label = self._origin(finding.span), finding.label
        related = [Label(self._origin(each.span), each.text) for each in finding.related]
        related = [each for each in related if each.span not in (NOWHERE, span)]
        if span == NOWHERE:
            about_htcondor = f"/{finding.span.source.name}".startswith(CONDOR_DIR)
            block = (self._site.htcondor if about_htcondor else self._site.slurm) or self._site
            span, label = block.at.head, "in what hacfg writes for this"
        repeats = tuple(each for each in map(self._origin, finding.repeats) if each != NOWHERE)
        return evolve(finding, span=span, label=label, related=tuple(related), repeats=repeats)

    def _origin(self, span: Span) -> Span:
        rendered = self._rendered.get(span.source)
        if not rendered:
            return span
        index = bisect_right(rendered.entries, span.start, key=lambda pair: pair[0]) - 1
        if index < 0:
            return NOWHERE
        start, entry = rendered.entries[index]
        return _within(entry, span.source.text[start : span.end], span.text)


def read_as(path: str, stored_as: str) -> str:
    """The readers know only the POSIX layout, in which hacfg stores its own files for Windows."""
    if pure_path(path).parent == pure_path(_WINDOWS_DROP_INS):
        return f"{CONDOR_DIR}/config.d/{pure_path(path).name}"
    return f"/{stored_as}"


def _within(entry: Entry, written_so_far: str, marked: str) -> Span:
    if isinstance(entry, Record):
        written = f" {written_so_far}="  # it may end with a name
        begun = [each for each in entry.settings if f" {each.name}=" in written]
        last = max(begun, key=lambda each: written.rfind(f" {each.name}="), default=None)
        return last.origin if last and last.origin != NOWHERE else entry.settings[0].origin
    offset = entry.origin.text.find(marked)
    is_part = isinstance(entry, Passage) or marked != entry.value
    if not marked or offset < 0 or not is_part:
        return entry.origin
    return entry.origin.within(offset, offset + len(marked))


def images_in_site(
    image: Image, site: Site, folder: Folder, hosts: Sequence[str]
) -> Iterator[Image]:
    """An image with what the site knows of these hosts, split where their releases differ."""
    members = folder.host_set if hosts is folder.hosts else HostSet.of(hosts)
    releases = {
        facts: (facts.os, facts.htcondor_version, facts.slurm_version, facts.munge)
        for facts in site.facts_of(members)
    }
    alike = dict.fromkeys(releases.values(), members)
    if len(alike) > 1:
        groups = grouped_by(members.members, lambda host: releases[site.facts[host]])
        alike = {each: HostSet.of_distinct(group) for each, group in groups.items()}
    for (system, htcondor, slurm, munge), group in alike.items():
        yield evolve(
            image,
            site=site,
            hosts=group.names,
            unnamed=next(iter(group.dynamic), None),
            services=folder.bundle.services,
            provided=frozenset(secret.path for secret in folder.bundle.secrets),
            system=system,
            htcondor_version=htcondor or (site.htcondor.version if site.htcondor else None),
            slurm_version=slurm or (site.slurm.version if site.slurm else None),
            munge_version=munge,
        )
