"""Companion files must reach the hosts that use them, in a form that those can use."""

import posixpath
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.needs import Lookup, Need, Shipped
from hacfg.diagnostics import Diagnostic, Label
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.native.companions import copied
from hacfg.native.contents import ELF, SCRIPT, is_program, is_text
from hacfg.rules.registry import Findings, error, rule, site_rule, warning
from hacfg.slurm.services import FILES

_READ, _EXECUTE, _WRITE_BY_ALL = 0o4, 0o1, 0o002
_PRODUCTS = {"scontrol": "Slurm", "MASTER": "HTCondor"}  # these stand for all of its hosts


def _reader(need: Need) -> str:
    by = need.reference.use.by
    by = _PRODUCTS.get(by, by)
    return f"the {by.lower().replace('_', ' ')}" if by.isupper() else by


def _reference_label(need: Need) -> tuple[Label]:
    return (Label(need.reference.span, "needed for this"),)


@rule
def companion_missing(deployment: Deployment) -> Findings:
    """A `file` or `secret` that an option names does not reach every host that reads or runs it.

    A node without its prolog is drained, and a backup controller without job_submit.lua does not
    start. A file on shared storage reaches the hosts that mount it. A path that no block has
    is taken to come from elsewhere. It is only a warning where a host can do without the file.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = n[1-2] }
        ==> ./prolog
        #!/bin/sh

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = work }
        ==> ./prolog
        #!/bin/sh
    """
    for need in deployment.shipped.needs if deployment.shipped else ():
        if need.lookup is Lookup.LOCAL:
            yield from _lacking(need)
        elif need.lookup is not Lookup.FETCHED:
            yield _not_found(need)


def _lacking(need: Need) -> Findings:
    reference, file = need.reference, need.files[0].block
    if lacking := need.hosts - HostSet.union(each.holders for each in need.files):
        what = f"nothing that matches {reference.path}" if reference.is_glob else f"no {file.path}"
        yield (error if reference.use.required and not reference.is_glob else warning)(
            f"there is {what} on {lacking.in_words}",
            file.at["hosts"],
            related=_reference_label(need),
            consequence=f"{_reader(need)} {'runs' if reference.use.runs else 'reads'} it there, "
            f"for `{reference.option}`",
            help="add them to `hosts`; if they get it in another way, `allow` this",
            hosts=lacking.names,
            option=reference.option,
        )


def _not_found(need: Need) -> Diagnostic:
    reference, file = need.reference, need.files[0].block
    if need.lookup is Lookup.NOT_SERVED:
        why = "a configless node looks among the files that it fetched, and this is none of them"
    else:
        why = "this release does not look beside slurm.conf for it"
    return error(
        f"{_reader(need)} on {need.hosts.in_words} will not find `{reference.path}`",
        reference.span,
        related=(Label(file.at.head, "installed here"),),
        consequence=why,
        help="write the full path",
        hosts=need.hosts.names,
        option=reference.option,
    )


def _in_use(deployment: Deployment) -> Iterator[tuple[Need, Shipped, HostSet]]:
    """Each file of a POSIX host, with the hosts that have it and use it."""
    for need in deployment.shipped.needs if deployment.shipped else ():
        for file in need.files:
            hosts = need.hosts if need.lookup is Lookup.FETCHED else need.hosts & file.holders
            if hosts and file.block.path.startswith("/"):
                yield need, file, hosts


def _cannot_start(need: Need, file: Shipped) -> bool:
    use = need.reference.use
    is_other = file.content is not None and not is_program(file.content)
    return use.runs and is_other and not use.tries_shell


def _permits(file: Shipped, account: str | None, wanted: int) -> bool:
    """A file's group is root's, which no other account is taken to be in."""
    if account == "root":
        return not wanted & _EXECUTE or bool(file.mode & 0o111)
    granted = file.mode >> 6 if account == file.block.owner else file.mode
    return granted & wanted == wanted


def _bad_mode(need: Need, file: Shipped) -> str | None:
    """What is wrong with its mode."""
    use, who = need.reference.use, f"`{need.account}`" if need.account else "ordinary users"
    if need.lookup is not Lookup.LOCAL:
        return None  # slurmd gives its own modes to what it fetches
    # An interpreter has to read a script.
    to_run = _EXECUTE if (file.content or b"").startswith(ELF) else _EXECUTE | _READ
    if not _permits(file, need.account, to_run if use.runs else _READ):
        return f"{who} cannot {'run' if use.runs else 'read'} it"
    if file.mode & use.refused_bits:
        return f"{_reader(need)} refuses it as too open"
    return "anybody can change what it does" if use.runs and file.mode & _WRITE_BY_ALL else None


def _mode_fix(need: Need, file: Shipped) -> str:
    use, is_secret = need.reference.use, file.content is None
    if is_secret and not need.account:
        return "every user needs it, so move its secret elsewhere and ship it as a `file`"
    mode = (0o755 if use.runs else 0o644) & (0o700 if is_secret else ~use.refused_bits)
    return f"write `mode = {mode:04o}`" + ("" if mode & _READ else f" and `owner = {need.account}`")


@rule
def companion_mode(deployment: Deployment) -> Findings:
    """The mode of a `file` or `secret` does not suit the account that reads or runs it.

    slurmctld and slurmdbd run programs as SlurmUser, and HTCondor runs cron jobs as its `run_as`.
    A task prolog, a job wrapper and most hooks run as the job's owner. A program must not be
    writable by everybody, nor a power saving program by its group, and what slurmdbd.conf includes
    must be private.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, TaskProlog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = work, mode = 0750 }
        ==> ./prolog
        #!/bin/sh

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, TaskProlog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = work }
        ==> ./prolog
        #!/bin/sh
    """
    reported = set()  # the files of a glob share one `mode`
    for need, file, hosts in _in_use(deployment):
        block, problem = file.block, _bad_mode(need, file)
        if problem and not _cannot_start(need, file) and (id(need), block.at.head) not in reported:
            reported.add((id(need), block.at.head))
            yield error(
                f"{block.path} is {block.owner}'s with the mode {file.mode:04o}, so {problem}",
                block.at["mode"],
                related=_reference_label(need),
                help=_mode_fix(need, file),
                hosts=hosts.names,
                option=need.reference.option,
            )


@rule
def not_a_program(deployment: Deployment) -> Findings:
    """A `file` that an option names as a program is neither a script nor a Linux binary.

    The daemons start most programs without a shell, so a script has to name its interpreter in its
    very first line.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = work }
        ==> ./prolog
        exit 0

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, Prolog = "/opt/prolog" }
        file "/opt/prolog" { source = "prolog", hosts = work }
        ==> ./prolog
        #!/bin/sh
        exit 0
    """
    for need, file, hosts in _in_use(deployment):
        if _cannot_start(need, file):
            yield error(
                f"{file.block.path} does not start with `#!`, so {_reader(need)} cannot run it",
                file.block.at["source"],
                related=_reference_label(need),
                help="make its first line `#!/bin/sh`, or whichever interpreter it needs",
                hosts=hosts.names,
                option=need.reference.option,
            )


@site_rule
def script_line_endings(site: Site) -> Findings:
    """A script has carriage returns that hacfg cannot safely take out.

    To a shell, a carriage return is a part of the line's last word. hacfg converts a script whose
    first line ends in CRLF. It leaves alone one that has both endings after a plain first line, as
    those may be meant, and one that carries binary data.

    Bad:

        file "/opt/check" { source = "check", hosts = work }
        ==> ./check
        #!/bin/sh
        exit 0^M

    Good:

        file "/opt/check" { source = "check", hosts = work }
        ==> ./check
        #!/bin/sh
        exit 0
    """
    for companion in site.companions:
        file = copied(companion)
        if not (file.path.startswith("/") and file.content.startswith(SCRIPT)):
            continue
        code = file.content if is_text(file.content) else file.content.partition(b"\n")[0] + b"\n"
        before, crlf, _ = code.partition(b"\r\n")
        if crlf:
            line = before.count(b"\n") + 1
            yield error(
                f"line {line} of the script {companion.file.source} ends in CRLF",
                companion.file.at["source"],
                consequence="the carriage return becomes a part of the line's last word",
                help="save it with LF endings, and keep them so with `-text` in .gitattributes",
                hosts=companion.file.hosts.names,
            )


@rule
def served_file_differs(deployment: Deployment) -> Findings:
    """Configless nodes will not get the `file` that the site gives them.

    They read the controller's copy of such files as plugstack.conf, and never their own. So there
    is one content for all nodes, and it has to be text. It is a warning if a block names only some
    of the nodes, since the others get the file too.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work, configless = true }
        file "/etc/slurm/plugstack.conf" { source = "one", hosts = n[1-2] }
        file "/etc/slurm/plugstack.conf" { source = "other", hosts = n[3-4] }
        ==> ./one
        required one.so
        ==> ./other
        required other.so

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work, configless = true }
        file "/etc/slurm/plugstack.conf" { source = "both", hosts = work }
        ==> ./both
        optional one.so
        optional other.so
    """
    shipped = deployment.shipped
    if not (shipped and shipped.site.slurm):
        return
    controllers, fetching = shipped.site.slurm.controllers, deployment.fetching
    for path in sorted(shipped.served):
        files = [each for each in shipped.at(path) if each.content is not None]
        served = next((each for each in files if controllers.first in each.holders), None)
        for each in files:
            hosts = each.holders & (fetching | controllers)
            if hosts and not (served and served.content == each.content):
                yield error(
                    f"the nodes get {path} from {controllers.first}, whose copy is not this one",
                    each.block.at.head,
                    related=(Label(served.block.at.head, "this is served"),) if served else (),
                    help=_single_copy_fix(path, served),
                    hosts=hosts.names,
                )
        if served:
            yield from _served_file_problems(served, files, fetching)


def _single_copy_fix(path: str, served: Shipped | None) -> str:
    file = FILES.get(posixpath.basename(path))
    if not served and file and file.block:
        return f"hacfg writes that file: put these settings into the `{file.block}` block"
    return "make one file that suits all nodes, or do without `configless`"


def _served_file_problems(served: Shipped, files: list[Shipped], fetching: HostSet) -> Findings:
    file, given = served.block, HostSet.union(each.holders for each in files)
    if b"\0" in (served.content or b""):
        yield error(
            f"{file.path} is binary, and a controller serves a file only up to its first zero byte",
            file.at["source"],
            help="name it by its full path, and give it to the nodes",
        )
    if given.meets(fetching) and (others := fetching - given):
        yield warning(
            f"the controllers serve {file.path} to {others.in_words} too",
            file.at["hosts"],
            help="if it suits them, add them to `hosts`; if not, do without `configless`",
            hosts=others.names,
        )
