"""What an import tells its user."""

from collections.abc import Iterator

from hacfg.diagnostics import plural
from hacfg.diagnostics.render import printable
from hacfg.diagnostics.secrecy import masked
from hacfg.importer import Imported
from hacfg.plan.render import changes_as_text


def as_text(imported: Imported) -> str:
    return "\n".join(printable(line).rstrip() for line in _lines(imported)).lstrip("\n")


def _lines(imported: Imported) -> Iterator[str]:
    lists = {
        "Notes": imported.notes,
        "Faults, which `allow` blocks waive until you mend them": imported.faults,
        "Faults of the files that no `allow` block stands for": imported.other_faults,
        "Assumptions, marked ASSUMED in the site": imported.assumptions,
        "Files that belong beside the site": list(imported.attachments),
    }
    for heading, lines in lists.items():
        if lines:
            yield from ("", heading, *(f"  - {masked(line)}" for line in lines))
    plan = imported.plan
    if not plan:
        return
    yield ""
    if plan.changes:
        yield f"Built again, it has {plural(len(plan.changes), 'difference')} from the files:"
        yield from changes_as_text(plan.changes)
    else:
        yield "Built again, it has no difference from the files."
    yield from (f"  note: {note}" for note in plan.notes)
