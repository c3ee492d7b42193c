"""What HTCondor's daemons and commands take for granted."""

import re
from collections.abc import Iterator

from hacfg.htcondor.config import Config
from hacfg.model import hostlist
from hacfg.model.topology import Facts, Hardware
from hacfg.native.image import CONDOR_DIR
from hacfg.output.preflight.check import ANYBODY, FAIL, WARN, Check, Group, is_plain_path, level
from hacfg.output.preflight.subject import Subject

_INCLUDE = re.compile(r"(?im)^[ \t]*include[ \t]*:[ \t]*(/[^$\n]*?)[ \t]*$")
# Each option that names a file, the method that reads it, and the daemon that cannot do without.
# A site sets such an option for all its hosts, so on the others a missing file is only a doubt.
_CREDENTIALS = (
    ("AUTH_SSL_SERVER_CERTFILE", "SSL", "COLLECTOR"),
    ("AUTH_SSL_SERVER_KEYFILE", "SSL", "COLLECTOR"),
    ("AUTH_SSL_SERVER_CAFILE", "SSL", "COLLECTOR"),
    ("AUTH_SSL_SERVER_CADIR", "SSL", "COLLECTOR"),
    ("AUTH_SSL_CLIENT_CERTFILE", "SSL", None),
    ("AUTH_SSL_CLIENT_KEYFILE", "SSL", None),
    ("AUTH_SSL_CLIENT_CAFILE", "SSL", "MASTER"),
    ("AUTH_SSL_CLIENT_CADIR", "SSL", "MASTER"),
    ("CERTIFICATE_MAPFILE", "SSL", "COLLECTOR"),
    ("KERBEROS_MAP_FILE", "KERBEROS", "COLLECTOR"),
    ("KERBEROS_SERVER_KEYTAB", "KERBEROS", "COLLECTOR"),
)


def of_folder(subject: Subject) -> Iterator[Check]:
    config = subject.htcondor
    if not config:
        return
    for manager in _items(config, "CONDOR_HOST"):
        yield from subject.peer(FAIL, manager)
    drop_ins = (path for path in subject.contents if path.startswith(f"{CONDOR_DIR}/config.d/"))
    yield Group.FILES("condor_files", *sorted(drop_ins))
    yield from _referred(subject, config)
    listed = {directory.path for directory in subject.folder.bundle.directories}
    for path in sorted(set(_paths(config, "FS_REMOTE_DIR")) - listed):
        yield Group.FILES("directory", FAIL, path, "root", "1777", ANYBODY)
    if subject.runs("condor"):
        yield from (Group.PORTS("port", port, "condor") for port in _ports(config))


def of_host(subject: Subject, facts: Facts) -> Iterator[Check]:
    config, pool = subject.htcondor, subject.site.htcondor
    if not (config and pool):
        return
    yield Group.SOFTWARE("version", WARN, "condor_version", facts.htcondor_version or pool.version)
    if facts.hardware and "STARTD" in config.daemons and not subject.runs("slurmd"):
        yield from _hardware(facts.hardware)


def _hardware(hardware: Hardware) -> Iterator[Check]:
    """A startd offers what it is told to, so too little is no certain failure."""
    if hardware.memory_mib:
        yield Group.HARDWARE("memory", WARN, hardware.memory_mib)
    if hardware.cpu_count:
        yield Group.HARDWARE("cpus", WARN, hardware.cpu_count)
    for pattern in (pattern for gpu in hardware.gpus for pattern in gpu.devices):
        yield Group.HARDWARE("devices", WARN, *hostlist.expand_all(pattern))
    if not all(gpu.devices for gpu in hardware.gpus):
        yield Group.HARDWARE("gpus", WARN, sum(gpu.number for gpu in hardware.gpus))


def _items(config: Config, name: str) -> tuple[str, ...]:
    value = config.get(name)
    return (value.items if value else None) or ()


def _paths(config: Config, name: str) -> list[str]:
    """Those that the site gives an option."""
    value = config.get(name)
    text = value.text if value and value.given and value.certain else ""
    return [path for path in re.split(r"\s*,\s*(?=/)", text) if is_plain_path(path)]


def _referred(subject: Subject, config: Config) -> Iterator[Check]:
    lists = {each.key for each in config.in_effect if each.key.endswith("AUTHENTICATION_METHODS")}
    methods = {method.upper() for name in lists for method in _items(config, name)}
    for option, method, daemon in _CREDENTIALS:
        breaks = method in methods and daemon in config.daemons
        if subject.runs("condor") or "CLIENT" in option:
            yield from subject.referred(
                level(breaks), option, "root", "read", *_paths(config, option)
            )
    if "STARTD" in config.daemons:
        wrapper = _paths(config, "USER_JOB_WRAPPER")
        yield from subject.referred(FAIL, "USER_JOB_WRAPPER", "root", "run", *wrapper)
    for source in config.sources:
        is_conditional = re.search(r"(?im)^\s*if\s", source.text)
        for path in _INCLUDE.findall(source.text):
            yield from subject.referred(level(not is_conditional), "include", "root", "read", path)


def _ports(config: Config) -> Iterator[int]:
    shared, port = config.get("USE_SHARED_PORT"), config.get("SHARED_PORT_PORT")
    if port and port.integer and ((shared and shared.boolean) or "COLLECTOR" in config.daemons):
        yield port.integer
    own = re.search(r"(?:^| )-p ([0-9]{1,5})\b", " ".join(_items(config, "SCHEDD_ARGS")))
    if own and "SCHEDD" in config.daemons:
        yield int(own[1])
