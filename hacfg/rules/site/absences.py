"""A file that a plugin reads or an option names has to be there."""

import posixpath

from hacfg.deployment import Deployment
from hacfg.deployment.absences import absent, misnamed, named_paths
from hacfg.deployment.strays import strays
from hacfg.diagnostics import Label
from hacfg.model.topology import File
from hacfg.rules.registry import Findings, rule, warning
from hacfg.rules.reporting import graded
from hacfg.slurm.references import PLUGINS

_FROM_A_SITE = "ship it as a `file`; if the hosts get it in another way, `allow` this"


@rule
def needed_file_missing(deployment: Deployment) -> Findings:
    """A plugin's file, or a file that an option names in /etc/slurm or /etc/condor, is not there.

    Without job_submit.lua or job_container.conf the daemon that loads the plugin does not start,
    and a node without its prolog is drained. It is an error for a plugin's file on a host that is
    known to load the plugin. Otherwise it is a warning, as the hosts may get the file in another
    way. Keys and certificates are left to preflight.

    Bad:

        ==> slurm.conf
        JobSubmitPlugins=lua

    Good:

        ==> slurm.conf
        JobSubmitPlugins=lua
        ==> /etc/slurm/job_submit.lua
        dofile("/opt/policy/job_submit.lua")
    """
    misspelt = _misspelt(deployment)
    for absence in absent(deployment, named_paths(deployment)):
        reference, image = absence.reference, absence.group.image
        if reference.option == "TopologyPlugin" or absence.path in misspelt:
            continue  # these have rules of their own
        folder, name = posixpath.split(absence.path)
        option, by = reference.option, reference.use.by
        by = f"the {by.lower().replace('_', ' ')}" if by.isupper() else by
        row = next((it for it in PLUGINS if (it.option, it.name) == (option, reference.path)), None)
        if row:
            written = absence.group.slurm.get(option) if absence.group.slurm else None
            option = written.spelling if written else option
            message = f"there is no {name} for the plugin that `{option}` loads"
            effect = "every submission fails" if by == "srun" else "the daemon refuses to start"
        else:
            message = f"there is no {absence.path}, which `{option}` names"
            effect = f"{by} cannot {'run' if reference.use.runs else 'read'} it"
        fix = _FROM_A_SITE if image.generated else "install it there, or delete this setting"
        if near := misnamed(name, image.files.names(folder)):
            fix = f"there is a file {near}: rename it" + ("" if row else ", or write that name")
        yield graded(absence.is_surely_needed and bool(row))(
            message,
            reference.span,
            consequence=effect,
            help=fix,
            hosts=image.hosts,
            option=option,
        )


def _misspelt(deployment: Deployment) -> dict[str, File]:
    """The paths that no block has, each with the `file` that was probably meant."""
    if not (shipped := deployment.shipped):
        return {}
    blocks = {str(each.file.path): each.file for each in shipped.site.companions}
    named = {each.path for each in named_paths(deployment)}
    found = {}
    for path in (each for each in sorted(named) if not shipped.at(each)):
        folder, name = posixpath.split(path)
        beside = [posixpath.basename(each) for each in blocks if posixpath.dirname(each) == folder]
        unused = blocks.keys() - named
        near = misnamed(name, beside)
        # A file that another option names is meant only if letters were swapped.
        if near and (f"{folder}/{near}" in unused or sorted(near) == sorted(name)):
            found[path] = blocks[f"{folder}/{near}"]
        elif moved := sorted(each for each in unused if posixpath.basename(each) == name):
            found[path] = blocks[moved[0]]
    return found


@rule
def companion_path_differs(deployment: Deployment) -> Findings:
    """An option or a plugin needs a path that no `file` has, and a `file` has nearly that path.

    The two differ in their folder, or by a few letters of the name.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog" }
        file "/opt/slurm/prolog" { source = "prolog", hosts = work }
        ==> ./prolog
        #!/bin/sh

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = work }
        ==> ./prolog
        #!/bin/sh
    """
    misspelt = _misspelt(deployment)
    for each in named_paths(deployment) if misspelt else ():
        reference, path = each.reference, each.path
        if block := misspelt.get(path):
            yield warning(
                f"`{reference.option}` needs {path}, which no `file` installs",
                reference.span,
                related=(Label(block.at.head, "this is installed"),),
                help=f"did you mean {block.path}? If both exist, `allow` this",
                hosts=each.group.image.hosts,
                option=reference.option,
            )


@rule
def file_in_other_folder(deployment: Deployment) -> Findings:
    """An include or an option names a file that is out of sight, and one of that name lies unused.

    The unused one is in /etc/slurm or /etc/condor of the same host, and the path was probably
    meant for it. It is a warning, as the other folder may be mounted, or a link. The folder of a
    build from source, such as /opt/slurm/etc, is taken to be one.

    Bad:

        ==> slurm.conf
        Include /shared/limits.conf
        ==> /etc/slurm/limits.conf
        MaxJobCount=20000

    Good:

        ==> slurm.conf
        Include /etc/slurm/limits.conf
        ==> /etc/slurm/limits.conf
        MaxJobCount=20000
    """
    for reference, meant, image in strays(deployment):
        yield warning(
            f"`{reference.option}` names {reference.path}, which is not among the host's files, "
            f"and nothing names {meant}",
            reference.span,
            consequence="unless the host has both, the file is not found",
            help=f"did you mean {meant}? If not, delete that file",
            hosts=image.hosts,
            option=reference.option,
        )
