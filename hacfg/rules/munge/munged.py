"""munged's options: whether it gets them, and whether they suit Slurm."""

import posixpath
import re
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.daemons import uses_slurmdbd
from hacfg.diagnostics import Label, Span, plural
from hacfg.model.munge import BACKLOG_SINCE, PACKAGED_SOCKET, UNIT_READS_OPTIONS_SINCE
from hacfg.munge.config import Config
from hacfg.native.image import Image
from hacfg.rules.registry import Findings, error, munge_rule, rule, warning
from hacfg.slurm.config import Config as SlurmConfig
from hacfg.slurm.config import Value
from hacfg.slurm.services import SLURM_CONF
from hacfg.slurm.values import c_integer

_LONGEST_TTL = 3600
_BUILT_IN_BACKLOG = 256


def _is_misplaced(config: Config) -> bool:
    system = config.image.system
    if not system or not config.variable or config.exec_start:
        return False
    return config.file != system.environment_file("munge")


@munge_rule
def munge_options_not_read(config: Config) -> Findings:
    """munged's options are in a file or a variable that its service does not read.

    munged then runs on its defaults. The unit takes `OPTIONS` from /etc/default/munge on Debian
    and Ubuntu, and from /etc/sysconfig/munge elsewhere. Up to 0.5.13 upstream's unit reads
    neither, and `DAEMON_ARGS` is for the init script alone.

    Bad:

        ==> munge
        OPTIONS="--num-threads=10"
        ==> /etc/systemd/system/munge.service.d/local.conf
        [Service]
        ExecStart=
        ExecStart=/usr/sbin/munged --syslog

    Good:

        ==> munge
        OPTIONS="--num-threads=10"
    """
    system = config.image.system
    if system and _is_misplaced(config) and (config.flags or config.unread):
        message = f"on {system.name}, munged's service does not read {config.file}"
        fix = f"move `{config.variable}` to {system.environment_file('munge')}"
    elif config.is_read is False and config.unread:
        message = f"munged's service does not pass it `{config.variable}` from {config.file}"
        fix = 'write `OPTIONS="…"`, without `export`'
        unit_reads = config.version and config.version.at_least(UNIT_READS_OPTIONS_SINCE)
        if config.exec_start or not unit_reads:
            command = f"`ExecStart=/usr/sbin/munged ${config.variable}`"
            fix = f"give the unit a drop-in with `EnvironmentFile={config.file}` and {command}"
    else:
        return
    yield warning(
        message,
        config.span,
        related=(Label(config.exec_start, "the command"),) if config.exec_start else (),
        consequence="munged runs without these options",
        help=fix,
        option=config.variable,
    )


@munge_rule
def munge_forced(config: Config) -> Findings:
    """munged runs with `--force`.

    It then starts although other users can read its key or replace its socket. Whoever has the key
    can act as any user on every host.

    Bad:

        ==> munge
        OPTIONS="--force"

    Good:

        ==> munge
        OPTIONS="--num-threads=2"
    """
    if flag := config.get("force"):
        yield warning(
            "`--force` turns off munged's checks of its key and its folders",
            flag.span,
            consequence="it would start with a key that other users can read",
            help="fix the owners and modes that munged complains of, and delete the flag",
            option="--force",
        )


def _with_slurm(deployment: Deployment) -> Iterator[tuple[Config, SlurmConfig]]:
    """Each munged whose options are known, with the Slurm files that its host reads."""
    for group in deployment.groups:
        munge, slurm = group.munge, group.slurm
        if slurm and munge and munge.whole and not munge.unread and not _is_misplaced(munge):
            yield munge, slurm


def _normal(path: str) -> str:
    return re.sub(r"^/var/run/", "/run/", posixpath.normpath(path))


def _socket_in(value: Value | None) -> str:
    """A bare path is the old way to write `socket=`."""
    if value and value.text and "=" not in value.text:
        return value.text
    return (value.flags.get("socket") if value else None) or PACKAGED_SOCKET


def _socket_options(slurm: SlurmConfig) -> Iterator[tuple[str, str, Value | None]]:
    """Each option from which Slurm takes munge's socket: its name, file and setting."""
    file, daemon = slurm.slurm, slurm.slurmdbd
    if file and "munge" in f"{slurm.plugin('AuthType')}" and (file.whole or file.get("AuthInfo")):
        yield "AuthInfo", file.name, file.get("AuthInfo")
        if uses_slurmdbd(slurm) and file.whole:
            yield "AccountingStoragePass", file.name, file.get("AccountingStoragePass")
    if daemon and (daemon.whole or daemon.get("AuthInfo")):
        auth = daemon.get("AuthType")
        if not auth or "munge" in auth.text:
            yield "AuthInfo", daemon.name, daemon.get("AuthInfo")


@rule
def munge_socket_differs(deployment: Deployment) -> Findings:
    """munged listens on one socket, and Slurm calls another.

    Nothing on that host can then authenticate. Slurm takes the socket from `AuthInfo`, and for
    calls to slurmdbd from `AccountingStoragePass`. Where those calls are given a socket of their
    own it is a warning, since a second munged may be there.

    Bad:

        ==> munge
        OPTIONS="--socket=/run/munge/local"
        ==> slurm.conf
        AuthType=auth/munge

    Good:

        ==> munge
        OPTIONS="--socket=/run/munge/local"
        ==> slurm.conf
        AuthType=auth/munge
        AuthInfo=socket=/run/munge/local
    """
    for munge, slurm in _with_slurm(deployment):
        flag = munge.get("socket")
        served = (flag.argument if flag else None) or PACKAGED_SOCKET
        for key, file, value in _socket_options(slurm):
            called = _socket_in(value)
            # What is no path may be a password, and has a rule of its own.
            if _normal(called) == _normal(served) or not called.startswith("/"):
                continue
            spans = [each.span for each in (flag, value) if each]
            for_accounting = (key, file) != ("AuthInfo", SLURM_CONF)
            may_be_second = for_accounting and _normal(called) != PACKAGED_SOCKET
            setting = f"socket={served}" if key == "AuthInfo" else served
            fix = f"set `{key}={setting}`, or change `--socket`"
            unless = ", unless a second munged listens on it" if may_be_second else ""
            yield (warning if may_be_second else error)(
                f"munged's `--socket` is {served}, but by `{key}` of {file} Slurm calls {called}",
                spans[0],
                related=tuple(Label(span, "Slurm's side") for span in spans[1:]),
                consequence=f"Slurm cannot authenticate there{unless}",
                help="give every host the same `socket`" if munge.image.generated else fix,
                hosts=munge.image.hosts,
                option=key,
            )
            break


@rule
def munge_ttl_capped(deployment: Deployment) -> Findings:
    """Slurm asks for credentials that last longer than munged allows.

    munged cuts the `ttl` of `AuthInfo` down to its `--max-ttl`, at most 3600 s, in silence. Clocks
    must then agree more closely than was meant, and late messages expire.

    Bad:

        ==> munge
        OPTIONS="--max-ttl=300"
        ==> slurm.conf
        AuthInfo=ttl=600

    Good:

        ==> munge
        OPTIONS="--max-ttl=600"
        ==> slurm.conf
        AuthInfo=ttl=600
    """
    flags = {slurm: munge.get("max-ttl") for munge, slurm in _with_slurm(deployment)}
    for slurm in deployment.slurm:
        flag = flags.get(slurm)
        limit = (flag.integer if flag else None) or _LONGEST_TTL
        for key, _, value in _socket_options(slurm):
            ttl = c_integer(value.flags.get("ttl", "")) if value and key == "AuthInfo" else None
            if value and ttl and ttl > limit:
                yield warning(
                    f"`AuthInfo` asks for a `ttl` of {ttl} s, and munged's `--max-ttl` is {limit}",
                    value.span_of("ttl"),
                    related=(Label(flag.span, "the limit"),) if flag else (),
                    consequence=f"credentials last {limit} s, and clocks must agree within that",
                    help="lower `ttl`" + (", or raise `--max-ttl`" if ttl <= _LONGEST_TTL else ""),
                    hosts=slurm.image.hosts,
                    option="AuthInfo",
                )


def _kernel_limit(image: Image) -> tuple[int, Span | None]:
    """net.core.somaxconn, and the line that sets it."""
    names = (name for name in image.files.names("/etc/sysctl.d") if name.endswith(".conf"))
    paths = [*(f"/etc/sysctl.d/{name}" for name in names), "/etc/sysctl.conf"]
    setting = r"(?m)^\s*net[./]core[./]somaxconn\s*=\s*([0-9]{1,9})\s*$"
    for source in filter(None, map(image.files.read, reversed(paths))):
        if found := list(re.finditer(setting, source.text)):
            return int(found[-1][1]), source.span(*found[-1].span(1))
    return 128 if image.system and image.system.short_listen_queue else 4096, None


@rule
def munge_queue_too_short(deployment: Deployment) -> Findings:
    """On a controller, munged's listen queue is shorter than the calls that come at once.

    Callers then get "Resource temporarily unavailable" and retry, which slows the controller. The
    queue is `--listen-backlog`, cut down to `net.core.somaxconn`. It should have a place for each
    node, up to 1,024, or before munge 0.5.16 up to the 256 that are built in. More threads are no
    cure.

    Bad:

        ==> munge
        OPTIONS="--listen-backlog=64"
        ==> slurm.conf
        NodeName=n[1-500]

    Good:

        ==> munge
        OPTIONS="--listen-backlog=1024"
        ==> slurm.conf
        NodeName=n[1-500]
    """
    for munge, slurm in _with_slurm(deployment):
        group = deployment.group_of(munge.image)
        if not group.may_run("slurmctld") or slurm.plugin("AuthType") != "auth/munge":
            continue
        flag, nodes = munge.get("listen-backlog"), len(slurm.node_lines)
        is_settable = flag or (munge.version and munge.version.at_least(BACKLOG_SINCE))
        wanted = min(max(nodes, 16), 1024 if is_settable else _BUILT_IN_BACKLOG)
        backlog = (flag.integer if flag else None) or _BUILT_IN_BACKLOG  # -1 is the most
        kernel, line = _kernel_limit(munge.image)
        if 0 < backlog < wanted:
            key, length, span = "--listen-backlog", backlog, flag.span if flag else munge.span
        elif kernel < wanted:
            key, length, span = "net.core.somaxconn", kernel, line or munge.span
        else:
            continue
        field = "listen_backlog" if munge.image.generated and key.startswith("--") else key
        yield warning(
            f"`{key}` gives munged a listen queue of {length}, for {plural(nodes, 'node')}",
            span,
            consequence="when many call the controller at once, some must wait and try again",
            help=f"raise `{field}` to {max(wanted, _BUILT_IN_BACKLOG)} or more",
            hosts=munge.image.hosts,
            option=key,
        )
