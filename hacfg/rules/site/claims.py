"""Things that two parts of a site both lay claim to."""

from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config
from hacfg.model.hostlist import describe
from hacfg.model.site import Site
from hacfg.model.topology import User
from hacfg.rules.deployment import Deployment
from hacfg.rules.registry import Findings, doubt, rule, site_rule
from hacfg.slurm.config import NodeLine


def _holds_back(config: Config) -> bool:
    """Whether someone has thought about it: a policy of its own may well yield to Slurm."""
    policies = (config.get(name, "STARTD") for name in ("START", "START_DAEMONS"))
    return any(value and value.given and value.boolean is not True for value in policies)


def _for_jobs(line: NodeLine) -> int:
    reserved = line.get("CoreSpecCount")
    cores = int(reserved.integer or 0) if reserved and reserved.text.isdigit() else 0
    return line.cpus - cores * line.cpus // line.shape.cores


@rule
def cores_claimed_twice(deployment: Deployment) -> Findings:
    """A host runs the jobs of both schedulers, and each counts on all of its cores.

    Neither sees the other's jobs, so the host is overloaded or runs out of memory. This is not
    reported where NUM_CPUS leaves Slurm its share, or START has a policy of its own.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        slurm { version = "24.11", controllers = head1, nodes = work }

    Good:

        htcondor { version = "24.0", managers = head1, execute = n[1-2] }
        slurm { version = "24.11", controllers = head1, nodes = n[3-4] }
    """
    site = deployment.site
    lines: dict[str, NodeLine] = {}
    for cluster in deployment.slurm:
        lines.update(cluster.node_lines)
    for config in deployment.htcondor if lines else ():
        if "STARTD" not in config.daemons or _holds_back(config):
            continue
        given = config.get("NUM_CPUS", "STARTD")
        cpus = given.integer if given and given.given else None
        shared = {}
        for host in config.image.hosts:
            line = lines.get(host) or lines.get(host.partition(".")[0])
            hardware = site.facts[host].hardware if site else None
            present = hardware.cpu_count if hardware else None
            if line and (not cpus or (present and cpus + _for_jobs(line) > present)):
                shared[host] = line
        if shared:
            pool = site.htcondor if site and config.image.generated else None
            yield doubt(
                f"HTCondor and Slurm both count on the cores of {describe(shared)}",
                pool.at["execute"] if pool else config.span,
                related=(Label(next(iter(shared.values())).span, "and Slurm's nodes"),),
                consequence="neither sees the other's jobs",
                help="give each host to one of them, or divide it: NUM_CPUS and CoreSpecCount",
                hosts=tuple(shared),
            )


@site_rule
def uid_repeated(site: Site) -> Findings:
    """Two accounts have the same uid.

    A uid has one name, so a daemon of the one account arrives under the other's.

    Bad:

        user condor { uid = 450 }
        user slurm { uid = 450 }

    Good:

        user condor { uid = 451 }
        user slurm { uid = 450 }
    """
    owners: dict[int, User] = {}
    for user in site.users.values():
        if (first := owners.setdefault(user.uid, user)) is not user:
            yield doubt(
                f"`{user.name}` and `{first.name}` both have the uid {user.uid}",
                user.at["uid"],
                related=(Label(first.at["uid"]),),
                help="give each account a uid of its own",
            )
