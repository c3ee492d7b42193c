"""A native file that the language cannot express, which a `file` block installs as it is."""

import os
from pathlib import Path

from hacfg.importer import literals
from hacfg.importer.document import Block, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.slurm.sources import Sources
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.config import File


def companion(file: File, hosts: str, why: str, sources: Sources, draft: Draft) -> Block:
    site, original = sources.originals.site_file, Path(file.sources[0].name)
    target, advice = original, "Keep it with the site"
    if not original.resolve().is_relative_to(site.parent.resolve()):  # a site may not read it
        number = sum(copy.name.endswith(file.name) for copy in draft.copies) or ""
        target = site.parent / f"{site.stem}{number}.{file.name}"
        draft.copies[target], advice = original, f"{target.name} must be a copy of {original}"
    if file.sources[1:]:
        advice += ", and what it includes needs `file` blocks too"
    source = os.path.relpath(target, site.parent)
    note = draft.note(f"{file.name} is installed as it is, since {why}. {advice}")
    return Block(
        f"file {literals.string(f'{SLURM_DIR}/{file.name}')}",
        [Setting("source", literals.string(source)), Setting("hosts", hosts)],
        comments=note.comments,
    )
