"""The files that a block of options can stand for, such as cgroup.conf."""

from hacfg.diagnostics.secrecy import holds_secret
from hacfg.importer.slurm.sources import Sources
from hacfg.slurm.config import File, Value
from hacfg.slurm.services import FILES


def block_values(file: File) -> list[Value]:
    """Its options. A line's own replace those that stand alone."""
    return [*file.settings, *(it for line in file.lines for it in (line.name, *line.values))]


def fits_a_block(file: File, sources: Sources) -> bool:
    """Otherwise only a copy says the same, as for job_container.conf with a line for each rack."""
    if not FILES[file.name].opaque:
        return True
    opener = FILES[file.name].line
    is_plain = [line.name.name for line in file.lines] == ([opener] if opener else [])
    has_secret = any(holds_secret(value.name, value.text) for value in block_values(file))
    # The block would turn its plugin on.
    is_idle = opener and not (sources.config.plugin("NamespaceType") or "").endswith("/tmpfs")
    return file.whole and is_plain and not (has_secret or is_idle or sources.varies(file.name))
