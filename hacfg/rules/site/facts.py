"""Facts about hosts that the output depends on, but that are missing or do not suit it."""

from hacfg.diagnostics import Label, plural
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.munge import BACKLOG_SINCE
from hacfg.model.site import Site
from hacfg.model.slurm import SlurmAuth
from hacfg.model.systems import ASSUMED_SYSTEM
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning


@site_rule
def os_unknown(site: Site) -> Findings:
    """Hosts with a duty have no `os`.

    munge's options and the daemons' state go where Debian has them, which others do not read.

    Bad:

        on work { os = unset }
        htcondor { version = "24.0", managers = head, execute = work }

    Good:

        on work { os = rocky9 }
        htcondor { version = "24.0", managers = head, execute = work }
    """
    blocks = [block.hosts for block in (site.htcondor, site.slurm) if block]
    if not all(facts.os for hosts in blocks for facts in site.facts_of(hosts)):
        unknown = [host for host in HostSet.union(blocks).members if not site.facts[host].os]
        names = [name_of(host) for host in unknown]
        yield warning(
            f"no `os` is given for {describe(names)}",
            site.at.head,
            consequence=f"their files are laid out for {ASSUMED_SYSTEM.name}",
            help="add a line such as `os = rocky9`",
            hosts=tuple(host for host in unknown if isinstance(host, str)),
        )


@site_rule
def hardware_unknown(site: Site) -> Findings:
    """Slurm nodes have no declared CPUs or memory.

    Slurm takes such a node to have one CPU and 1 MB.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        on n1 { hardware = unset }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        on n1 { hardware = std }
    """
    if not site.slurm:
        return
    kinds = {facts.hardware for facts in site.facts_of(site.slurm.nodes)}
    for hardware in kinds:
        if hardware and hardware.cpu_count and hardware.memory:
            continue
        nodes = tuple(node for node in site.slurm.nodes if site.facts[node].hardware is hardware)
        missing = "hardware" if not hardware else "memory" if hardware.cpu_count else "cpus"
        effects = {"hardware": "one CPU and 1 MB", "memory": "1 MB", "cpus": "one CPU"}
        if nodes:
            yield warning(
                f"no `{missing}` is given for {describe(nodes)}",
                hardware.at.head if hardware else site.slurm.at["nodes"],
                consequence=f"Slurm would give each of them {effects[missing]}",
                help="describe them in a `hardware` block, with `cpus` and `memory`",
                hosts=nodes,
            )


@precondition
def gpu_count(site: Site) -> Findings:
    """A `gpu` block has neither `count` nor `devices`, or the two disagree.

    slurmd refuses a count that its files do not match.

    Bad:

        hardware big { gpu { count = 2, devices = "/dev/nvidia[0-3]" } }

    Good:

        hardware big { gpu { count = 4, devices = "/dev/nvidia[0-3]" } }
    """
    for gpu in (gpu for hardware in site.hardware for gpu in hardware.gpus):
        if not gpu.number:
            yield error("this `gpu` has no `count`", gpu.at.head, help="add `count` or `devices`")
        elif gpu.patterns and gpu.number != gpu.device_count:
            yield error(
                f"{plural(gpu.number, 'GPU')}, but {plural(gpu.device_count, 'device')}",
                gpu.at["count"],
                related=(Label(gpu.at["devices"], plural(gpu.device_count, "device")),),
                help="correct one, or leave `count` out",
            )


@precondition
def uid_unknown(site: Site) -> Findings:
    """HTCondor's `run_as` account has no declared uid, or is root.

    HTCondor takes any account but `condor` by its uid, and refuses 0.

    Bad:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { run_as = batch }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { run_as = batch }
        user batch { uid = 900 }
    """
    pool = site.htcondor
    if not pool or pool.run_as == "condor":
        return
    if all(facts.system.is_windows for facts in site.facts_of(pool.daemon_hosts)):
        return
    user = site.users.get(pool.run_as)
    if pool.run_as == "root" or (user and user.uid == 0):
        fix = "name an unprivileged account; the daemons start as root and switch to it"
        yield error("HTCondor's own account cannot be root", pool.at["run_as"], help=fix)
    elif not user:
        fix = f"add `user {pool.run_as} {{ uid = …, gid = … }}`"
        yield error(f"the uid of `{pool.run_as}` is not known", pool.at["run_as"], help=fix)


@site_rule
def needs_newer_release(site: Site) -> Findings:
    """A field needs a newer release than some hosts have.

    `auth = slurm` came in Slurm 23.11, and `listen_backlog` in munge 0.5.16.

    Bad:

        slurm { version = "23.02", controllers = head1, nodes = work }
        slurm { auth = slurm }

    Good:

        slurm { version = "23.11", controllers = head1, nodes = work }
        slurm { auth = slurm }
    """
    if (slurm := site.slurm) and slurm.auth is SlurmAuth.SLURM:
        versions = {it: it.slurm_version or slurm.version for it in site.facts_of(slurm.hosts)}
        too_old = {facts for facts, version in versions.items() if not version.at_least("23.11")}
        if too_old and (old := [host for host in slurm.hosts if site.facts[host] in too_old]):
            yield error(
                f"`auth = slurm` came in Slurm 23.11, after the release on {describe(old)}",
                slurm.at["auth"],
                related=(Label(versions[site.facts[old[0]]].span),),
                help="upgrade first, or use `munge`",
                hosts=tuple(old),
            )
    everyone = HostSet.union(site.munge_duties)
    blocks = [(site.munge, everyone), *((on, on.hosts & everyone) for on in site.munge.overrides)]
    for block, users in (pair for pair in blocks if pair[0].listen_backlog):
        too_old = {each for each in site.facts_of(users) if not each.munge.at_least(BACKLOG_SINCE)}
        if too_old and (old := [host for host in users if site.facts[host] in too_old]):
            yield warning(
                f"the munge on {describe(old)} has no `listen_backlog`: it came in {BACKLOG_SINCE}",
                block.at["listen_backlog"],
                consequence="munged would not start, so it is left out; their queue stays at 256",
                help="set `munge_version` if they have a newer munge than their OS ships",
                hosts=tuple(old),
            )
