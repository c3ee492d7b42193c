"""The files that Slurm's plugins read. Only the checks look inside them, and on demand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import frozen

from hacfg.diagnostics import Diagnostic, Report, Source
from hacfg.native.image import SLURM_DIR, Image
from hacfg.slurm.file import File
from hacfg.slurm.includes import read_file
from hacfg.slurm.plugin_files.plugstack import read_plugstack
from hacfg.slurm.plugin_files.yaml_file import Document, read_document
from hacfg.slurm.services import FILES, PLUGIN_FILES, PLUGSTACK_CONF


@frozen(eq=False)
class PluginFiles:
    """Those that a host has, by name."""

    confs: Mapping[str, File]
    documents: Mapping[str, Document]
    findings: Mapping[str, Sequence[Diagnostic]]  # of the reader of each
    sources: Sequence[Source]

    @classmethod
    def of(cls, image: Image, plugstack: str | None) -> PluginFiles:
        """`plugstack` is the path that slurm.conf gives that file."""
        confs, documents, findings = {}, {}, {}
        sources: list[Source] = []
        for name in PLUGIN_FILES:
            path = (name == PLUGSTACK_CONF and plugstack) or f"{SLURM_DIR}/{name}"
            if not (source := image.files.read(path)):
                continue
            report = Report()
            if schema := FILES[name].schema:
                documents[name] = document = read_document(source, schema)
                if document.is_template:
                    image.caveats.skip(f"{source.name}, which a template has yet to fill in")
                report.extend(document.findings)
                sources.append(source)
            elif name == PLUGSTACK_CONF:
                sources += read_plugstack(image, path, source, report)
            elif conf := read_file(image, name, report):
                confs[name] = conf
                sources += (source, *conf.sources[1:])
            findings[name] = list(report)
        return cls(confs, documents, findings, sources)
