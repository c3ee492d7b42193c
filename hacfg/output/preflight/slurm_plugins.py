"""The checks for what `job_container`, `acct_gather`, `oci` and `mpi` name."""

import re
from collections.abc import Iterator

from hacfg.output.preflight.check import ANYBODY, FAIL, WARN, Check, is_plain_path
from hacfg.output.preflight.checked_group import CheckedGroup
from hacfg.slurm.config import Config, File
from hacfg.slurm.references import gatherers, is_read, references
from hacfg.slurm.services import (
    ACCT_GATHER_CONF,
    JOB_CONTAINER_CONF,
    MPI_CONF,
    OCI_CONF,
    OPTION_FILES,
)


def of_plugins(checked: CheckedGroup, config: Config) -> Iterator[Check]:
    slurm, runs = checked.site.slurm, checked.group.runs
    names = (it.name for block, it in OPTION_FILES.items() if slurm and slurm.option_file(block))
    files = {name: file for name in names if is_read(config, name) and (file := config.file(name))}
    if ACCT_GATHER_CONF in files and runs("slurmctld", "slurmd"):
        yield from (plugin(config, name, "gather_plugin") for name in gatherers(config))
    if not runs("slurmd"):
        return
    if folder := ACCT_GATHER_CONF in files and config.get("ProfileHDF5Dir", ACCT_GATHER_CONF):
        yield from _folder(WARN, folder.name, folder.text)
    if MPI_CONF in files:
        yield plugin(config, "mpi/pmix")
    if JOB_CONTAINER_CONF in files:
        yield from _namespaces(checked, config, files[JOB_CONTAINER_CONF])
    if OCI_CONF in files:
        yield from _runtime(checked, files[OCI_CONF])


def plugin(config: Config, name: str, check: str = "slurm_plugin") -> Check:
    given = config.get("PluginDir")  # by default, the script looks beside slurmd
    folders = filter(None, given.text.split(":")) if given else ()
    return check, name.replace("/", "_"), *folders


def _folder(level: str, option: str, path: str) -> Iterator[Check]:
    if is_plain_path(path):
        yield "named_folder", level, option, path


def _namespaces(checked: CheckedGroup, config: Config, file: File) -> Iterator[Check]:
    for line in file.records("BasePath"):
        if not ((is_made := line.get("AutoBasePath")) and is_made.boolean):
            yield from _folder(FAIL, "BasePath", line.name.text)
    for each in references(config, file):
        if is_plain_path(each.path):
            yield from checked.named_file(FAIL, each.option, "root", each.path, runs=True)


def _runtime(checked: CheckedGroup, file: File) -> Iterator[Check]:
    """Only jobs in containers need it. They run it as their owners."""
    for value in filter(None, map(file.get, ("RunTimeRun", "RunTimeCreate"))):
        program = value.text.strip().partition(" ")[0]
        if is_plain_path(program):
            yield from checked.named_file(WARN, value.name, ANYBODY, program, runs=True)
        elif re.fullmatch(r"\w[\w.+-]*", program):
            yield "named_program", value.name, program
