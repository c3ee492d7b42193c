"""A first site, with a comment on each thing that its owner must change."""

from attrs import frozen

from hacfg.diagnostics import Source
from hacfg.syntax.formatter import formatted


@frozen(kw_only=True)
class Choices:
    name: str
    htcondor: bool
    slurm: bool
    ha: bool


def site_text(choices: Choices) -> str:
    blocks = [_head(choices), _roles(choices)]
    blocks += [_storage(choices)] if choices.ha else []
    blocks += [_htcondor(choices)] if choices.htcondor else []
    blocks += [_slurm(choices)] if choices.slurm else []
    return formatted(Source("", "\n".join(blocks)))


def _head(choices: Choices) -> str:
    failover = "failover = 2m # how soon a backup must answer; every HA timeout follows from it"
    return f"""\
        # The whole site. After each change: hacfg build site.hac
        # Lower-case keys describe the topology. Keys with a capital are a scheduler's own options.

        site {choices.name} {{
          domain = "example.org" # completes the host names below
          os = rocky9 # or debian13, ubuntu24, sles15, …
          {failover if choices.ha else ""}
        }}

        hardware std {{
          sockets = 2
          cores_per_socket = 16
          threads_per_core = 1
          memory = 120GiB # what jobs may use, a little less than the host has
        }}
    """


def _workers(choices: Choices) -> dict[str, str]:
    """Each scheduler has hosts of its own, since neither sees the other's jobs."""
    wanted = {"compute": choices.slurm and "node[01-04]", "worker": choices.htcondor and "w[01-04]"}
    return {role: hosts for role, hosts in wanted.items() if hosts}


def _roles(choices: Choices) -> str:
    head = "head[1-2] # the first is the primary" if choices.ha else "head1"
    workers = (
        f"role {role} {{\n hardware = std\n hosts {hosts}\n}}\n\n"
        for role, hosts in _workers(choices).items()
    )
    return f"""
        # Each role gets a folder of files. Where DNS does not know a host, give its address:
        #   hosts head1 {{ address = 10.0.0.11 }}
        role head {{
          hosts {head}
        }}

        role login {{
          hosts login1
        }}

        {"".join(workers)}
    """


def _storage(choices: Choices) -> str:
    return f"""
        # A backup takes over from the state that is kept here. You mount it; hacfg relies on that.
        storage shared {{
          path = "/shared"
          mounted_on = {" + ".join(["head", "login", *_workers(choices)])}
        }}
    """


def _htcondor(choices: Choices) -> str:
    queue = """
        # One queue, which moves to the other host if its own dies.
        queue main {
          hosts = head
          spool = "/shared/condor/spool"
          auth_dir = "/shared/condor/auth" # where users prove who they are
          clients = login
        }
    """
    return f"""
        htcondor {{
          version = "24.0" # the release that you run; options are checked against it
          managers = head
          execute = worker
          {queue if choices.ha else "submit = login"}

          MAX_HISTORY_LOG = 100MiB

          on worker {{ MAXJOBRETIREMENTTIME = 1h }}
        }}
    """


def _slurm(choices: Choices) -> str:
    return f"""
        slurm {{
          version = "24.11" # the release that you run; options are checked against it
          controllers = head
          state = "{"/shared/slurm/state" if choices.ha else "/var/spool/slurmctld"}"
          nodes = compute
          clients = login

          partition batch {{ nodes = compute, Default = true, MaxTime = 2d }}

          DefMemPerCPU = 3GiB
        }}
    """
