"""A `Prolog` or `Epilog` that is a glob, against the files that the site ships."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from hacfg.deployment import Deployment
from hacfg.deployment.needs import ShippedFiles
from hacfg.diagnostics import Label, closest
from hacfg.model.site import Companion
from hacfg.native.contents import is_program
from hacfg.native.references import Reference
from hacfg.rules.registry import Findings, error, rule, warning
from hacfg.slurm.references import references


def _globs(deployment: Deployment) -> Iterator[tuple[Reference, ShippedFiles, list[Companion]]]:
    """Each with the files of the nodes."""
    shipped, config = deployment.shipped, deployment.slurm_of("slurmctld")
    if not (shipped and (slurm := shipped.site.slurm) and config and config.slurm):
        return
    for each in references(config, config.slurm):
        if each.is_glob and each.path.startswith("/"):
            files = shipped.site.companions
            yield each, shipped, [it for it in files if it.file.hosts.meets(slurm.nodes)]


@rule
def prolog_matches_folder(deployment: Deployment) -> Findings:
    """The glob of `Prolog` or `Epilog` matches a folder that a `file` block makes.

    slurmd tries to run the folder, and the first job drains the node.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog.d/*" }
        file "/opt/prolog.d/lib/common.sh" { source = "common.sh", hosts = work }
        ==> ./common.sh
        limit=10

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog.d/*" }
        file "/opt/lib/common.sh" { source = "common.sh", hosts = work }
        ==> ./common.sh
        limit=10
    """
    for glob, _, files in _globs(deployment):
        folders = {up: it.file for it in files for up in PurePosixPath(it.file.path).parents}
        for folder, file in folders.items():
            if folder.match(glob.path) and not folder.name.startswith("."):
                yield error(
                    f"`{glob.option}` matches the folder {folder}",
                    file.at.head,
                    related=(Label(glob.span, "slurmd runs all that this matches"),),
                    consequence="it cannot be run, so the first job drains the node",
                    help="install its files elsewhere, or narrow the glob",
                    option=glob.option,
                )


@rule
def prolog_matches_nothing(deployment: Deployment) -> Findings:
    """The glob of `Prolog` or `Epilog` misses the files that the site seems to ship for it.

    They are in its folder under other names, or in a folder of nearly that name. Slurm starts jobs
    without them.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog.d/*" }
        file "/opt/prologs.d/" { source = "10-*", hosts = work }
        ==> ./10-scratch
        #!/bin/sh

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog.d/*" }
        file "/opt/prolog.d/" { source = "10-*", hosts = work }
        ==> ./10-scratch
        #!/bin/sh
    """
    for glob, shipped, files in _globs(deployment):
        if shipped.at(glob.path, is_glob=True):
            continue
        used = {each.block for need in shipped.needs for each in need.files}
        spare = (it.file for it in files if it.file not in used and is_program(it.content))
        homes, folder = (
            {posixpath.dirname(it.path): it for it in spare},
            posixpath.dirname(glob.path),
        )
        parent, name = posixpath.split(folder)
        beside = [posixpath.basename(it) for it in homes if posixpath.dirname(it) == parent]
        if file := homes.get(folder) or homes.get(f"{parent}/{closest(name, beside)}"):
            yield warning(
                f"`{glob.option}` matches nothing that the site ships",
                glob.span,
                related=(Label(file.at.head, f"this installs {file.path}"),),
                help="correct one of the two; if the hosts get other scripts there, `allow` this",
                option=glob.option,
            )
