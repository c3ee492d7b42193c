"""The checks for HTCondor's daemons and commands."""

import re
from collections.abc import Iterator

from hacfg.htcondor.config import Config, split
from hacfg.htcondor.exact_hosts import names_in
from hacfg.htcondor.host_lists import ADMITS_HOSTS, DENIES_HOSTS
from hacfg.htcondor.own_macros import ADMINS, DAEMONS
from hacfg.htcondor.references import references
from hacfg.htcondor.services import CONDOR
from hacfg.model import hostlist
from hacfg.model.runs import grouped_by
from hacfg.model.topology import Facts
from hacfg.native.image import CONDOR_DIR
from hacfg.output.preflight.check import ANYBODY, FAIL, WARN, Check, fail_if, is_plain_path
from hacfg.output.preflight.checked_group import CheckedGroup

# Each option that names a file, the method that reads it, and the daemon that cannot do without.
# A site sets such an option for all its hosts, so on the others a missing file is only a warning.
_CREDENTIALS = {
    "AUTH_SSL_SERVER_CERTFILE": ("SSL", "COLLECTOR"),
    "AUTH_SSL_SERVER_KEYFILE": ("SSL", "COLLECTOR"),
    "AUTH_SSL_SERVER_CAFILE": ("SSL", "COLLECTOR"),
    "AUTH_SSL_SERVER_CADIR": ("SSL", "COLLECTOR"),
    "AUTH_SSL_CLIENT_CERTFILE": ("SSL", None),
    "AUTH_SSL_CLIENT_KEYFILE": ("SSL", None),
    "AUTH_SSL_CLIENT_CAFILE": ("SSL", "MASTER"),
    "AUTH_SSL_CLIENT_CADIR": ("SSL", "MASTER"),
    "CERTIFICATE_MAPFILE": ("SSL", "COLLECTOR"),
    "KERBEROS_MAP_FILE": ("KERBEROS", "COLLECTOR"),
    "KERBEROS_SERVER_KEYTAB": ("KERBEROS", "COLLECTOR"),
}
_VITAL = ("INCLUDE", "USER_JOB_WRAPPER")  # without their files, the daemons or all jobs stop
_MOST_CALLERS = 32  # each takes two look-ups, and a list may name every host


def of_group(checked: CheckedGroup) -> Iterator[Check]:
    if not (config := checked.htcondor):
        return
    yield "version", WARN, "condor_version", str(config.version)
    included = (each.path for each in references(config) if each.option.upper() == "INCLUDE")
    yield "condor_config", str(config.version), *checked.secrets_named(included)
    for manager in _items(config, "CONDOR_HOST"):
        yield from checked.peer(FAIL, manager)
    flock = checked.site.htcondor.flock if checked.site.htcondor else None
    if flock and config.get("FLOCK_TO"):  # the site's own pool works without them
        yield from (check for each in flock.managers for check in checked.peer(WARN, each.host))
    drop_ins = (path for path in checked.paths if path.startswith(f"{CONDOR_DIR}/config.d/"))
    yield "condor_files", *sorted(drop_ins)
    yield from _credentials(checked, config)
    yield from _named_files(checked, config)
    listed = {directory.path for directory in checked.bundle.directories}
    for path in set(_paths(config, "FS_REMOTE_DIR")) - listed:
        yield "directory", FAIL, path, "root", "1777", ANYBODY
    if checked.group.runs(CONDOR.name):
        for name in _callers_by_pattern(config)[:_MOST_CALLERS]:
            yield "caller_name", fail_if(checked.site.hosts_named([name])), name


def of_host(checked: CheckedGroup, facts: Facts) -> Iterator[Check]:
    """A startd offers what it is told to, so too little hardware is only a warning."""
    config, hardware = checked.htcondor, facts.hardware
    if not (config and hardware and "STARTD" in config.daemons) or checked.group.runs("slurmd"):
        return
    if hardware.memory_mib:
        yield "memory", WARN, str(hardware.memory_mib)
    if hardware.cpu_count:
        yield "cpus", WARN, str(hardware.cpu_count)
    for pattern in (pattern for gpu in hardware.gpus for pattern in gpu.patterns):
        yield "devices", WARN, *hostlist.expand_all(pattern)
    if not all(gpu.patterns for gpu in hardware.gpus):
        yield "gpus", WARN, str(sum(gpu.number for gpu in hardware.gpus))


def _items(config: Config, name: str) -> tuple[str, ...]:
    value = config.get(name)
    return (value.items if value else None) or ()


def _paths(config: Config, name: str) -> list[str]:
    """The paths that the site gives an option."""
    value = config.get(name)
    text = value.text if value and value.given and value.certain else ""
    return [path for path in re.split(r"\s*,\s*(?=/)", text) if is_plain_path(path)]


def _credentials(checked: CheckedGroup, config: Config) -> Iterator[Check]:
    keys = {each.key for each in config.in_effect}
    lists = (key for key in keys if key.endswith("AUTHENTICATION_METHODS"))
    methods = {method.upper() for name in lists for method in _items(config, name)}
    for option, (method, daemon) in _CREDENTIALS.items():
        if option in keys and (checked.group.runs(CONDOR.name) or "CLIENT" in option):
            level = fail_if(method in methods and daemon in config.daemons)
            yield from checked.named_file(level, option, "root", *_paths(config, option))


def _named_files(checked: CheckedGroup, config: Config) -> Iterator[Check]:
    usable = (r for r in references(config) if is_plain_path(r.path) and "$" not in r.path)
    # One value gives several references if it may be a path, a command line or a list.
    by_value = grouped_by(usable, lambda each: (each.option, each.use, each.span))
    for (option, use, span), found in by_value.items():
        name, paths = option.upper().rpartition(".")[2], [each.path for each in found]
        # Where the packages put their own programs is only assumed.
        is_written_out = any(path in span.text for path in paths)
        if name in _VITAL or (is_written_out and name not in _CREDENTIALS):
            level = fail_if(name in _VITAL and use.required)
            yield from checked.named_file(level, option, "root", *paths, runs=use.runs)


def _callers_by_pattern(config: Config) -> list[str]:
    """HTCondor compares a pattern in an access list with the name of the caller's address."""
    lists = (each.raw.text for each in config.in_effect if _lists_hosts(each.key))
    entries = (entry for text in lists if "*" in text for entry in split(text))
    return list(dict.fromkeys(names_in(entries)))


def _lists_hosts(key: str) -> bool:
    is_list = ADMITS_HOSTS.fullmatch(key) or DENIES_HOSTS.fullmatch(key)
    return bool(is_list) or key.endswith((ADMINS, DAEMONS))
