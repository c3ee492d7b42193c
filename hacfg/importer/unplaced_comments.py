"""Comments of the files that found no place beside a statement of the site."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hacfg.diagnostics import Source
from hacfg.importer import comments
from hacfg.importer.document import Comment
from hacfg.importer.originals import Originals

_HEADING = "Comments of the imported files that have no place above."
_MAX_QUOTE = 60


Commented = tuple[str, list[str]]  # a file's name with one of its statements, and the comments


def commented_statements(files: Originals) -> Iterator[Commented]:
    """Without the comments that may hold a password, and those of upstream's sample files."""
    has_password = files.passwords.may_be_in
    for source, has_trailing in _own_sources(files):
        for statement, paragraphs in _commented(source, has_trailing=has_trailing):
            safe = (each for each in paragraphs if not any(map(has_password, each)))
            texts = [text for each in safe if not _is_boilerplate(each) for text in each]
            if texts and not has_password(statement):
                yield _location(source, statement), texts


def unplaced_comments(commented: Iterable[Commented], site_lines: Iterable[str]) -> Comment | None:
    """Lists those that the site lacks, each under a quote of the statement that it was about."""
    placed = {comments.cleaned(line.partition("#")[2]) for line in site_lines if "#" in line}
    lines = []
    for heading, texts in commented:
        lost = [text for text in texts if text not in placed]
        if not all(map(str.isupper, lost)):  # a heading alone says nothing
            placed.update(lost)
            lines += [heading, *(f"  {text}" for text in lost)]
    return Comment(comments=[_HEADING, *lines]) if lines else None


def _own_sources(files: Originals) -> Iterable[tuple[Source, bool]]:
    """The hand-written files, each with whether a `#` within a line begins a comment."""
    slurm = (file for config in files.deployment.slurm for file in config.files)
    found = {source: True for file in slurm for source in file.sources}
    for config in files.deployment.htcondor:
        found |= {each: False for each in config.sources if Path(each.name).name != "condor_config"}
    for source, has_trailing in found.items():
        if Path(source.name) in files.inputs and not comments.is_generated(source.text):
            yield source, has_trailing


def _commented(source: Source, *, has_trailing: bool) -> Iterator[tuple[str, list[list[str]]]]:
    """Each statement with its paragraphs of comments. The file's end is an empty statement."""
    runs: list[list[str]] = [[]]
    for line in map(str.strip, source.text.split("\n")):
        if line.startswith("#"):
            runs[-1].append(line.strip("# \t"))
        elif not line:
            runs.append([])
        else:
            statement, *beside = re.split(r"(?<!\\)#", line, maxsplit=1) if has_trailing else [line]
            yield statement, [comments.explanation(each) for each in (*runs, beside)]
            runs = [[]]
    yield "", [comments.explanation(each) for each in runs]


def _is_boilerplate(paragraph: list[str]) -> bool:
    boilerplate = (comments.SAMPLE_HEADER, comments.LEGAL)
    return any(pattern.search(text) for pattern in boilerplate for text in paragraph)


def _location(source: Source, statement: str) -> str:
    name, quote = Path(source.name).name, " ".join(statement.split())
    quote = quote if len(quote) <= _MAX_QUOTE else f"{quote[:_MAX_QUOTE]}…"
    return f"{name}, at `{quote}`:" if quote else f"{name}, at its end:"
