"""Why hacfg writes what it does, from reasons.toml."""

import tomllib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from hacfg.model.hostset import Member
from hacfg.why.answer import Kind, Origin
from hacfg.why.fields import Fields, FieldSource
from hacfg.why.outline import distinct_lines


@cache
def _tables() -> dict[str, dict[str, dict[str, Any]]]:
    return tomllib.loads(Path(__file__).with_name("reasons.toml").read_text(encoding="utf-8"))


def derivation(
    fields: Fields, host: Member, table: str, name: str, value: str, subject: str | None = None
) -> tuple[Origin, list[Origin]]:
    """The origin of a value that hacfg wrote, and the lines that gave its fields other values.

    `subject` names the block that its line is about.
    """
    entries = _tables().get(table, {}).items()
    entry = next((it for key, it in entries if fnmatchcase(name.upper(), key.upper())), {})
    found = list(_sources(fields, host, table, entry.get("from", ()), subject))
    origin = Origin(
        Kind.DERIVED if found else Kind.DEFAULT,
        name,
        value,
        entry.get("why"),
        tuple(dict.fromkeys(each.field for each in found)),
        distinct_lines(line for each in found for line in each.lines),
    )
    return origin, list(dict.fromkeys(lost for each in found for lost in each.overridden))


def _sources(
    fields: Fields, host: Member, table: str, references: Sequence[str], subject: str | None
) -> Iterator[FieldSource]:
    """`interface` is the one on the scheduler's network, which then replaces the host's own."""
    site, is_pool = fields.site, table == "htcondor"
    block, view = (site.htcondor, site.for_htcondor) if is_pool else (site.slurm, site.for_slurm)
    network = block.network if block else None
    for reference in references:
        about = subject
        match reference.rpartition(":")[2].partition(".")[0]:
            case "interface" if not network:
                continue
            case "interface" if network:
                about = network.name
            case "network" if view.seen_on:
                about = view.seen_on.name
            case "facts" if "interface.address" in references:
                if site.interface_address(host, network):
                    continue
        if found := fields.find(reference, host, about):
            yield found
