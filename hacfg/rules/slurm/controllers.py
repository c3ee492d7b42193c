"""How slurm.conf names its controllers, and where they listen and keep their state."""

from collections.abc import Iterator
from itertools import combinations

from hacfg.deployment.groups import HostGroup
from hacfg.deployment.listener import Basis
from hacfg.deployment.paths import normalized
from hacfg.deployment.slurm.daemons import (
    SLURMDBD_HOST_KEYS,
    controller_key,
    has_backup,
    has_several_hosts,
)
from hacfg.deployment.slurm.listeners import server_listeners
from hacfg.deployment.state import slurm_state
from hacfg.diagnostics import NOWHERE, Label, Span
from hacfg.model.hostnames import is_address, is_loopback, node_name, short
from hacfg.rules.registry import Findings, error, note, slurm_host_rule, slurm_rule, warning
from hacfg.rules.reporting import FILE_REFUSED, graded
from hacfg.slurm.config import Config, Controller
from hacfg.slurm.services import SERVICES, SLURMDBD_CONF

_ADDRESS_KEYS = {
    "ControlMachine": "ControlAddr",
    "BackupController": "BackupAddr",
    "DbdHost": "DbdAddr",
    "DbdBackupHost": "AccountingStorageBackupHost",
}
_IN_MEMORY = ("/run/", "/var/run/", "/dev/shm/")
_OWNED_BY_ROOT = ("/", "/etc", "/home", "/usr", "/var", "/var/lib", "/var/log", "/var/spool")


@slurm_rule
def slurm_controller_repeated(config: Config) -> Findings:
    """One host is listed twice as a controller.

    From 18.08 every daemon and command refuses a repeated name. Earlier releases drop the backup.
    Under two names or at one address, the backup is no other host than the primary.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl1(10.0.0.2)

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
    """
    names: dict[str, Controller] = {}
    addresses: dict[str, Controller] = {}
    for rank, again in enumerate(config.controllers):
        key, address = controller_key(config, rank), again.address or again.name
        report, effect = warning, "no other host would take over"
        if (first := names.setdefault(again.name, again)) is not again:
            message, report = f"`{key}` names {again.name} a second time", error
            if config.version.at_least("18.08"):
                effect = FILE_REFUSED
        elif (first := addresses.setdefault(address.lower(), again)) is not again:
            if config.image.generated:
                continue  # address-repeated
            message = f"`{key}` gives {again.name} the address of {first.name}"
        else:
            continue
        related = (Label(first.span, "first here"),)
        fix = "list each controller once, at an address of its own"
        yield report(message, again.span, related=related, consequence=effect, help=fix, option=key)


@slurm_rule
def slurm_controllers_on_one_line(config: Config) -> Findings:
    """One SlurmctldHost line lists several hosts, and no address.

    Such a line is for hosts that share one address. Without that, Slurm looks up the whole list as
    one name, and nothing reaches a controller. A backup needs a line of its own.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1,ctl2

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
    """
    if not config.get("SlurmctldHost") or config.get("SlurmctldAddr"):
        return
    for each in config.controllers:
        if "," in each.name and not each.address and "(" not in each.name:
            yield graded(config.is_whole)(
                "`SlurmctldHost` lists several hosts, and no address that they share",
                each.span,
                consequence="Slurm looks the list up as one name, so nothing reaches slurmctld",
                help="write one `SlurmctldHost` line for each controller, the primary first",
                option="SlurmctldHost",
            )


def _daemon_host_names(config: Config) -> Iterator[tuple[str, str, Span, str]]:
    """Each name by which a daemon must know its host: the option, name, span and daemon."""
    for rank, each in enumerate(config.controllers):
        for name in each.name.split(","):
            yield controller_key(config, rank), name, each.span, "slurmctld"
    for key in SLURMDBD_HOST_KEYS:
        if value := config.get(key, SLURMDBD_CONF):
            yield key, value.text, value.span, "slurmdbd"


@slurm_host_rule
def slurm_host_misnamed(config: Config, group: HostGroup) -> Findings:
    """A controller or slurmdbd is not named as its host names itself.

    The daemon compares the name with `hostname` and `hostname -s`, case included, and exits if it
    is neither. An address never matches. A long name is a warning: it matches only where
    `hostname` prints it, however well it resolves. The short name always does.

    Bad:

        ==> slurm.conf
        SlurmctldHost=10.0.0.1

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
    """
    if config.is_from_a_site:
        return
    hosts = {short(host): node_name(host) for host in group.image.hosts}
    for key, name, span, daemon in _daemon_host_names(config):
        plain = node_name(name)
        where = "in parentheses" if key == "SlurmctldHost" else f"in `{_ADDRESS_KEYS[key]}`"
        if is_address(name):
            report, problem = error, "is an address, not the name of a host"
            effect = f"{daemon} does not find its own host there, and exits"
            fix = f"write what `hostname -s` prints there, and any address {where}"
        elif plain != name:
            report, problem = warning, f"has the long name {name}"
            effect = f"{daemon} exits unless `hostname` prints just that"
            fix = f"write `{plain}`, which works either way, and any long name {where}"
        elif (own := hosts.get(short(name), name)) != name:
            report, problem = warning, f"spells the host {own} as {name}"
            effect = f"{daemon} exits unless `hostname -s` prints it in the same case"
            fix = f"write `{own}`"
        else:
            continue
        yield report(f"`{key}` {problem}", span, consequence=effect, help=fix, option=key)


@slurm_rule
def slurm_controller_on_loopback(config: Config) -> Findings:
    """In a cluster of several hosts, a controller has a loopback address.

    Each node then calls itself, and never registers.

    Bad:

        ==> slurm.conf
        SlurmctldHost=localhost
        NodeName=n[1-4]

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        NodeName=n[1-4]
    """
    if config.image.generated:
        return  # address-is-loopback
    for rank, each in enumerate(config.controllers):
        address, key = each.address or each.name, controller_key(config, rank)
        if is_loopback(address) and not is_address(each.name) and has_several_hosts(config):
            yield error(
                f"`{key}` puts the controller at {address}, which leads every host to itself",
                each.span,
                consequence="the other hosts cannot reach slurmctld",
                help="give the controller's own name, and its address on the network",
                option=key,
            )


@slurm_rule
def slurm_controller_without_address(config: Config) -> Findings:
    """Controllers that fail over are listed by name alone.

    A takeover then depends on name lookup, which often goes down with the primary. Before 23.11.2
    a command that cannot look up the primary does not try the backup. From 24.05 this is a note.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1
        SlurmctldHost=ctl2

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
    """
    if not has_backup(config) or config.is_from_a_site:
        return
    for rank, each in enumerate(config.controllers):
        if each.address or is_address(each.name):
            continue
        key = controller_key(config, rank)
        fix = f"write `{key}={each.name}(ADDRESS)`, and likewise for the others"
        yield (note if config.version.at_least("24.05") else warning)(
            f"`{key}` gives no address for {each.name}",
            each.span,
            consequence="if name lookup fails with the primary, hosts may not reach the backup",
            help=fix if key == "SlurmctldHost" else "set `ControlAddr` and `BackupAddr`",
            option=key,
        )
        return


def _local_state(config: Config) -> tuple[str, Span] | None:
    """StateSaveLocation, unless the site says that some storage holds it."""
    (state,), site = slurm_state(config, SERVICES["slurmctld"]), config.image.site
    is_known = state.certain and state.path.startswith("/")
    if not config.slurm or not is_known or (site and site.storage_of(state.path)):
        return None
    blamed = config.get(state.option) or config.get("SlurmUser") or config.slurm
    return normalized(state.path), blamed.span


def _state_fix(config: Config) -> str:
    key = "state" if config.image.generated else "StateSaveLocation"
    where = "on storage that they share" if has_backup(config) else "such as /var/spool/slurmctld"
    return f"set `{key}` to a folder for the controllers alone, {where}"


@slurm_rule
def slurm_state_volatile(config: Config) -> Findings:
    """Slurm saves its state in a folder that a reboot empties.

    The controller comes back with no queue, kills the running jobs, and uses job ids again. /run
    is always emptied; /tmp is a warning, since that depends on the system.

    Bad:

        ==> slurm.conf
        StateSaveLocation=/var/run/slurm

    Good:

        ==> slurm.conf
        StateSaveLocation=/var/spool/slurmctld
    """
    path, span = _local_state(config) or ("", None)
    in_memory = f"{path}/".startswith(_IN_MEMORY)
    if span and (in_memory or f"{path}/".startswith("/tmp/")):
        fate = "empties" if in_memory else "may empty"
        yield (error if in_memory else warning)(
            f"`StateSaveLocation` is {path}, which a reboot {fate}",
            span,
            consequence="the queue would be lost, and the running jobs killed",
            help=_state_fix(config),
            option="StateSaveLocation",
        )


@slurm_rule
def slurm_state_not_writable(config: Config) -> Findings:
    """Slurm's state goes straight into a folder of the system, which only root may write.

    slurmctld runs as SlurmUser, and exits with "Incorrect permissions on state save loc". The
    default, /var/spool, is such a folder.

    Bad:

        ==> slurm.conf
        SlurmUser=slurm
        StateSaveLocation=/var/spool

    Good:

        ==> slurm.conf
        SlurmUser=slurm
        StateSaveLocation=/var/spool/slurmctld
    """
    path, span = _local_state(config) or ("", None)
    user = config.option("SlurmUser")
    if span and path in _OWNED_BY_ROOT and user and user not in ("root", "0"):
        how = "is" if config.get("StateSaveLocation") else "defaults to"
        yield error(
            f"`StateSaveLocation` {how} {path}, which the `SlurmUser` {user} does not own",
            span,
            consequence="slurmctld exits, unless that folder of the system has been opened to it",
            help=f"{_state_fix(config)}, and give it to {user}",
            option="StateSaveLocation",
        )


@slurm_rule
def slurm_state_may_be_local(config: Config) -> Findings:
    """A note: controllers that fail over keep their state under /var, which is seldom shared.

    The files do not show what is mounted there. With `--site`, `state-not-shared` decides.

    Bad:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        StateSaveLocation=/var/spool/slurmctld

    Good:

        ==> slurm.conf
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        StateSaveLocation=/shared/slurm
    """
    if config.image.site or config.is_from_a_site or not has_backup(config):
        return
    path, span = _local_state(config) or ("", None)
    if span and f"{path}/".startswith(("/var/spool/", "/var/lib/", "/var/log/")):
        backup = config.controllers[1]
        yield note(
            f"the `{controller_key(config, 1)}` {backup.name} must share `StateSaveLocation`",
            span,
            "usually on a local disk",
            related=(Label(backup.span, "the backup"),),
            consequence="without the primary's state it loses the queue, or never takes over",
            help="see that both mount the same storage there, or give `--site` to check that",
            option="StateSaveLocation",
        )


@slurm_rule
def slurm_port_clash(config: Config) -> Findings:
    """Two of Slurm's daemons on one host are given the same port.

    The one that starts second cannot listen, and exits. Daemons on different hosts may share a
    port. A range in `SlurmctldPort` takes every port in it, and slurmd's default is 6818.

    Bad:

        ==> slurm.conf
        SlurmctldHost=n1
        SlurmctldPort=6817-6818
        NodeName=n[1-4]

    Good:

        ==> slurm.conf
        SlurmctldHost=n1
        SlurmctldPort=6820-6821
        NodeName=n[1-4]
    """
    for host, listeners in server_listeners(config):
        known = (each for each in listeners if each.basis is not Basis.ASSUMED)
        for one, other in combinations(known, 2):
            port = max(one.bound.start, other.bound.start)
            spans = [each.span for each in (one, other) if each.span != NOWHERE]
            if spans and port in one.bound and port in other.bound:
                yield error(
                    f"`{one.option}` and `{other.option}` both take port {port} on {host}",
                    spans[0],
                    related=tuple(Label(span, f"for {other.program}") for span in spans[1:]),
                    consequence=f"{one.program} and {other.program} cannot both listen there",
                    help="give each a port of its own",
                    option=other.option if one.span == NOWHERE else one.option,
                )
