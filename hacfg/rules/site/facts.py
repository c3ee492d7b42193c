"""Facts about hosts that the output depends on, but that are missing or do not add up."""

from hacfg.diagnostics import Label, plural
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.systems import ASSUMED_SYSTEM
from hacfg.rules.registry import Findings, doubt, fault, precondition, rule


@rule
def os_unknown(site: Site) -> Findings:
    """Where munge's options and a daemon's files go depends on the `os`."""
    blocks = (block.hosts for block in (site.htcondor, site.slurm) if block)
    unknown = [host for host in HostSet.union(blocks).members if not site.facts[host].os]
    if unknown:
        names = [host if isinstance(host, str) else host.role for host in unknown]
        yield doubt(
            f"no `os` is given for {describe(names)}",
            site.at.head,
            consequence=f"their files are laid out for {ASSUMED_SYSTEM.name}",
            help="add a line such as `os = rocky9`",
            hosts=tuple(host for host in unknown if isinstance(host, str)),
        )


@rule
def hardware_unknown(site: Site) -> Findings:
    """Slurm takes a node with no declared hardware to have one CPU and 1 MB of memory."""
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
            yield doubt(
                f"no `{missing}` is given for {describe(nodes)}",
                hardware.at.head if hardware else site.slurm.at["nodes"],
                consequence=f"Slurm would give each of them {effects[missing]}",
                help="describe them in a `hardware` block, with `cpus` and `memory`",
                hosts=nodes,
            )


@rule
def cpu_count_mismatch(site: Site) -> Findings:
    """`cpus` must be the number of cores or of threads that the other fields give."""
    for hardware in site.hardware:
        if not (hardware.cpus and hardware.sockets and hardware.cores_per_socket):
            continue
        cores = hardware.sockets * hardware.cores_per_socket
        threads = cores * (hardware.threads_per_core or 1)
        if hardware.cpus not in (cores, threads):
            yield fault(
                f"{hardware.cpus} CPUs fit neither {cores} cores nor {threads} threads",
                hardware.at["cpus"],
                related=(
                    Label(
                        hardware.at["cores_per_socket"], f"on each of {hardware.sockets} sockets"
                    ),
                ),
                consequence="Slurm would use its own count",
                help="mend one of the numbers, or leave `cpus` out",
                hosts=tuple(site.named_sets[hardware.name]),
            )


@precondition
def gpu_count(site: Site) -> Findings:
    """A `gpu` block needs a `count` or `devices`, and the two must agree."""
    for gpu in (gpu for hardware in site.hardware for gpu in hardware.gpus):
        if not gpu.number:
            yield fault("this `gpu` has no `count`", gpu.at.head, help="add `count` or `devices`")
        elif gpu.devices and gpu.number != gpu.device_count:
            yield fault(
                f"{plural(gpu.number, 'GPU')}, but {plural(gpu.device_count, 'device')}",
                gpu.at["count"],
                related=(Label(gpu.at["devices"], plural(gpu.device_count, "device")),),
                help="mend one, or leave `count` out",
            )


@precondition
def uid_unknown(site: Site) -> Findings:
    """HTCondor takes an account other than `condor` by its uid, which may not be 0."""
    pool = site.htcondor
    if not pool or pool.run_as == "condor":
        return
    if all(facts.system.is_windows for facts in site.facts_of(pool.daemon_hosts)):
        return
    user = site.users.get(pool.run_as)
    if pool.run_as == "root" or (user and user.uid == 0):
        fix = "name an unprivileged account; the daemons start as root and switch to it"
        yield fault("HTCondor's own account cannot be root", pool.at["run_as"], help=fix)
    elif not user:
        fix = f"add `user {pool.run_as} {{ uid = …, gid = … }}`"
        yield fault(f"the uid of `{pool.run_as}` is not known", pool.at["run_as"], help=fix)
