"""slurmrestd: its tokens, its port and its account."""

from itertools import product

from hacfg.deployment import Deployment
from hacfg.deployment.listener import Basis
from hacfg.diagnostics import NOWHERE, Label
from hacfg.model.site import Site
from hacfg.rules.registry import Findings, error, rule, site_rule, warning
from hacfg.slurm.rest import SLURMRESTD
from hacfg.slurm.services import SERVICES


@rule
def slurmrestd_without_tokens(deployment: Deployment) -> Findings:
    """A host runs slurmrestd, but the controller takes no tokens, or is given no key for them.

    slurmrestd only passes on its caller's token, so every request fails. A missing key is a
    warning, since the controller then looks for one in its state folder.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { rest { hosts = login } }
        slurm { AuthAltTypes = unset, AuthAltParameters = unset }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { rest { hosts = login } }
    """
    if not (services := deployment.services(SLURMRESTD)):
        return
    config = deployment.slurm_of("slurmctld")
    if not config or (types := config.option("AuthAltTypes")) is None:
        return
    span = next((it.span for each in services for it in each.listeners), NOWHERE)
    parameters = config.get("AuthAltParameters")
    flags = parameters.flags if parameters else {}
    if "jwt" not in types.lower():
        yield error(
            "slurmrestd runs, but `AuthAltTypes` lacks `auth/jwt`",
            span,
            consequence="the controller refuses every request",
            help="leave `auth/jwt` in `AuthAltTypes`, or remove `rest`",
            hosts=tuple(deployment.hosts_running(SLURMRESTD)),
            option="AuthAltTypes",
        )
    elif not (flags.get("jwt_key") or flags.get("jwks")):
        yield warning(
            "slurmrestd runs, but `AuthAltParameters` names no key",
            parameters.span if parameters else span,
            consequence="hacfg installs none, and slurmctld and slurmdbd exit without one",
            help="leave `jwt_key` in `AuthAltParameters`",
            option="AuthAltParameters",
        )


@rule
def slurmrestd_port_clash(deployment: Deployment) -> Findings:
    """slurmrestd is given a port that another of Slurm's daemons has on its host.

    The one that starts second cannot listen, and exits. Its usual port, 6820, is also the last of
    a common range for `SlurmctldPort`.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { rest { hosts = head1, port = 6817 } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { rest { hosts = head1 } }
    """
    for service in deployment.services(SLURMRESTD):
        others = [
            each
            for each in service.group.listeners
            if each.program in SERVICES.keys() - {SLURMRESTD} and each.basis is not Basis.ASSUMED
        ]
        for own, other in product(service.listeners, others):
            if own.bound and own.bound.start in other.bound:
                yield error(
                    f"slurmrestd and {other.program} both take port {own.ports}",
                    own.span,
                    related=() if other.span == NOWHERE else (Label(other.span, other.program),),
                    consequence="the one that starts second cannot listen, and exits",
                    help=f"change the `port` of `rest`, or `{other.option}`",
                    hosts=other.hosts.names,
                    option=other.option,
                )


@site_rule
def slurmrestd_privileged(site: Site) -> Findings:
    """The account `slurmrestd` is root or SlurmUser, or has the group of one of them.

    slurmrestd refuses to start like that. It needs no `user` block, except on EL 7.

    Bad:

        user slurm { uid = 450 }
        user slurmrestd { uid = 451, gid = 450 }
        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { rest { hosts = login } }

    Good:

        user slurm { uid = 450 }
        user slurmrestd { uid = 451 }
        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { rest { hosts = login } }
    """
    if not ((slurm := site.slurm) and slurm.rest):
        return
    own, other = site.users.get(SLURMRESTD), site.users.get(slurm.run_as)
    refuses = "slurmrestd refuses to start"
    if slurm.run_as == SLURMRESTD:
        message, fix = "SlurmUser is slurmrestd's own account", "give `run_as` another"
        yield error(message, slurm.at["run_as"], consequence=refuses, help=fix)
    elif own and (own.uid == 0 or own.effective_gid in (0, other and other.effective_gid)):
        message = f"the account `{SLURMRESTD}` has an id of root's or of SlurmUser's"
        yield error(message, own.at.head, consequence=refuses, help="give it ids of its own")
