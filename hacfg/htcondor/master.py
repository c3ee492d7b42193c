"""The daemons that a condor_master starts, and the ports that it gives them."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from attrs import frozen

from hacfg.htcondor.endpoints import THIS_HOST, Endpoint, endpoints, host_names, is_this_host
from hacfg.htcondor.value import Value
from hacfg.model.hostlist import labels
from hacfg.model.hostnames import is_loopback, node_name, same_host, short
from hacfg.model.htcondor import DEFAULT_PORT

if TYPE_CHECKING:
    from hacfg.htcondor.config import Config

# The daemons that the master knows by name to be built on DaemonCore.
STANDARD = frozenset(
    """MASTER STARTD SCHEDD KBDD COLLECTOR NEGOTIATOR CREDD HAD REPLICATION JOB_ROUTER ROOSTER
    SHARED_PORT DEFRAG GANGLIAD METRICD ANNEXD PLACEMENTD""".split()  # noqa: SIM905
)
VIEW_SERVERS = ("VIEW_SERVER", "CONDOR_VIEW", "VIEW_COLLECTOR")

_ALIASING = ("NETWORK_HOSTNAME", "HOST_ALIAS", "NETWORK_INTERFACE")


@frozen(eq=False)
class Daemon:
    config: Config
    name: str  # as DAEMON_LIST has it
    kind: str | None  # the subsystem of its program; None if that is not one of HTCondor's

    @cached_property
    def args(self) -> Value | None:
        return self.config.get(f"{self.name}_ARGS", "MASTER")

    @property
    def args_are_known(self) -> bool:
        if self.args and self.args.given:
            return self.args.certain
        return self.config.whole

    def argument(self, pattern: str) -> str | None:
        """The word after the last such switch."""
        words = self.args.text.replace('"', " ").replace("'", " ").split() if self.args else []
        found = [word for switch, word in pairwise(words) if re.fullmatch(pattern, switch)]
        return found[-1] if found and "$" not in found[-1] else None

    @cached_property
    def prefixes(self) -> tuple[str, str | None]:
        """Its subsystem and local name, as `Config.get` takes them."""
        named = self.name != self.kind and self.config.version.at_least("8.5.7")
        local_name = self.argument("-local-name") or (self.name if named else None)
        return self.kind or self.name, local_name

    def get(self, name: str) -> Value | None:
        return self.config.get(name, *self.prefixes)

    def known(self, name: str) -> Value | None:
        return self.config.known(name, *self.prefixes)

    def flag(self, name: str) -> bool | None:
        return self.config.flag(name, *self.prefixes)

    def number(self, name: str) -> int | None:
        return self.config.number(name, *self.prefixes)

    def environment_sets(self, name: str) -> bool:
        """The old way to give a second instance a setting of its own."""
        environment = self.config.get(f"{self.name}_ENVIRONMENT", "MASTER")
        return bool(environment and f"_CONDOR_{name}=" in environment.text.upper())

    @property
    def own_port(self) -> int | None:
        """As `atoi` reads it: text after the digits is ignored."""
        port = re.match("[0-9]{1,5}(?![0-9])", self.argument("-p(?:o|or|ort)?") or "")
        return int(port[0]) if port and int(port[0]) > 1 and self.args_are_known else None

    @property
    def sock(self) -> str | None:
        return self.argument("-sock") or (self.argument("-local-name") or "").lower() or None

    @property
    def sharing_option(self) -> str:
        """The option that decides whether it stands behind the shared port."""
        own = f"{self.kind}_USE_SHARED_PORT"
        counts = self.config.version.at_least("8.5.7") and self.get(own)
        return own if counts else "USE_SHARED_PORT"

    @property
    def shares_port(self) -> bool | None:
        return self.flag(self.sharing_option)


@frozen(eq=False)
class MasterHost:
    """The hosts of one config, as their master sees them."""

    config: Config

    @cached_property
    def daemons(self) -> dict[str, Daemon]:
        names = [*self.config.daemons]
        added = self.config.flag("AUTO_INCLUDE_SHARED_PORT_IN_DAEMON_LIST", "MASTER")
        if added and self.shares_port and set(names) - {"MASTER"}:
            names.append("SHARED_PORT")
        return {name: Daemon(self.config, name, self._kind(name)) for name in names}

    def _kind(self, name: str) -> str | None:
        if name in STANDARD:
            return name
        program = self.config.get(name, "MASTER")
        found = re.search(r"(?:condor_|\$\()(\w+)(?:\.exe|\))?$", program.text) if program else None
        return found[1].upper() if found and found[1].upper() in STANDARD else None

    def running(self, kind: str) -> list[Daemon]:
        return [daemon for daemon in self.daemons.values() if daemon.kind == kind]

    @cached_property
    def lists_all(self) -> bool:
        """Whether a daemon that is not among `daemons` is known not to run."""
        lists = (self.config.get(name, "MASTER") for name in ("DAEMON_LIST", "MASTER_HA_LIST"))
        return self.config.whole and all(value.certain for value in lists if value)

    @property
    def account(self) -> str | None:
        """That the daemons run as. None if neither the site nor passwd has CONDOR_IDS's uid."""
        ids, image = self.config.get("CONDOR_IDS"), self.config.image
        if self.config.on_windows:
            return "SYSTEM"
        if not ids:
            return "condor"
        accounts = {"0": "root"}
        if passwd := image.files.read("/etc/passwd"):
            rows = (line.split(":") for line in passwd.text.splitlines())
            accounts |= {row[2]: row[0] for row in rows if len(row) > 2}
        if image.site:
            accounts |= {str(user.uid): name for name, user in image.site.users.items()}
        return accounts.get(ids.text.partition(".")[0]) if ids.certain else None

    @property
    def shares_port(self) -> bool | None:
        return self.config.flag("USE_SHARED_PORT", "MASTER")

    @property
    def sharing_is_certain(self) -> bool:
        """The default of USE_SHARED_PORT changed in 8.5.1."""
        value = self.config.get("USE_SHARED_PORT", "MASTER")
        return self.config.version_is_given or bool(value and value.given)

    @property
    def collector_is_behind_shared_port(self) -> bool | None:
        return self.shares_port and self.config.flag("COLLECTOR_USES_SHARED_PORT", "MASTER")

    @property
    def names(self) -> set[str]:
        """Every name and address by which these hosts are known, in lower case."""
        return self._aliases.union(*map(self._names_of, self.config.image.hosts))

    def names_like(self, name: str) -> set[str]:
        """The part of `names` that could match this name, found without making them all."""
        label, start = node_name(name), short(name)
        like = [host for host, address in self._addresses if address.startswith(start)]
        like += self._by_label.get(label, ())
        plain = [label] if label in self.config.image.host_set else []
        return self._aliases.union(*map(self._names_of, (*plain, *like)))

    def _names_of(self, host: str) -> set[str]:
        image = self.config.image
        tables = image.site.address_tables if image.site else []
        addresses = (table[host] for table in tables if host in table)
        return set(map(str.lower, (host, image.full_name(host), *addresses)))

    @cached_property
    def _aliases(self) -> set[str]:
        values = (self.config.known(name) for name in _ALIASING)
        items = (item for value in values for item in (value and value.items) or ())
        return {THIS_HOST, *(item.lower() for item in items if "*" not in item)}

    @cached_property
    def _by_label(self) -> dict[str, list[str]]:
        """Empty if each host is its own label."""
        hosts, found = self.config.image.hosts, defaultdict(list)
        if (words := labels(hosts)) is not hosts:
            for label, host in zip(words, hosts, strict=True):
                found[label].append(host)
        return found

    @cached_property
    def _addresses(self) -> list[tuple[str, str]]:
        hosts, site = self.config.image.hosts, self.config.image.site
        tables = filter(None, site.address_tables if site else ())
        return [(h, given[h].lower()) for given in tables for h in hosts if h in given]

    def is_called(self, name: str) -> bool:
        return any(same_host(name, own) for own in self.names_like(name))

    def other_hosts(self, option: str) -> list[str]:
        """The hosts that an option is known to name, besides the first of these."""
        own = {short(host) for host in self.config.image.hosts[:1]}
        names = (name for name in host_names(self.config.get(option)) if "$(" not in name)
        return [name for name in names if not is_this_host(name) and short(name) not in own]

    @cached_property
    def collector_list(self) -> Value | None:
        """The option in which the user names the collectors."""
        collectors = self.config.get("COLLECTOR_HOST", "MASTER")
        managers = self.config.get("CONDOR_HOST", "MASTER")
        return collectors if (collectors and collectors.given) or not managers else managers

    @cached_property
    def collectors(self) -> tuple[Endpoint, ...]:
        return endpoints(self.collector_list)

    def ports_of(self, daemon: Daemon) -> frozenset[int] | None:
        """The fixed TCP port that it binds: none, one, or several that it may be."""
        if not daemon.args_are_known:
            return None
        is_shared = self.collector_is_behind_shared_port if "COLLECTOR" in self.daemons else False
        if daemon.name == "COLLECTOR" and is_shared is not False:
            return frozenset() if is_shared else None
        if daemon.own_port:
            return frozenset([daemon.own_port])
        if daemon.name == "COLLECTOR":
            return self._collector_ports("COLLECTOR_PORT")
        if daemon.name == "SHARED_PORT" and is_shared:
            return self._collector_ports("SHARED_PORT_PORT")
        if daemon.name == "SHARED_PORT":
            return self._port_in("SHARED_PORT_PORT") if is_shared is False else None
        return frozenset()

    def sock_of(self, daemon: Daemon) -> str | None:
        """Its name behind the shared port, if it has a fixed one."""
        if daemon.name != "COLLECTOR" or daemon.sock or not self.collector_is_behind_shared_port:
            return daemon.sock
        default = self.config.get("SHARED_PORT_DEFAULT_ID", "MASTER")
        return default.text if default else "collector"

    def _port_in(self, option: str) -> frozenset[int] | None:
        port = self.config.number(option, "MASTER")
        if port is None and self.config.whole and not self.config.get(option, "MASTER"):
            port = DEFAULT_PORT
        return None if port is None else frozenset([port] if port > 1 else [])

    def _collector_ports(self, fallback: str) -> frozenset[int] | None:
        """The master takes the port from this host's own entry in COLLECTOR_HOST."""
        usual, otherwise = self._port_in("COLLECTOR_PORT"), self._port_in(fallback)
        if usual is None or otherwise is None or (self.collector_list and not self.collectors):
            return None
        own = [it for it in self.collectors if self.is_called(it.host) or is_loopback(it.host)]
        entries = own[:1] or self.collectors
        if any(entry.sock for entry in entries):
            return None
        ports = frozenset(port for it in entries for port in ([it.port] if it.port else usual))
        return ports if own and self.config.version.at_least("8.6") else ports | otherwise

    @property
    def shared_ports(self) -> frozenset[int] | None:
        if daemon := self.daemons.get("SHARED_PORT"):
            return self.ports_of(daemon)
        return frozenset() if self.lists_all and self.shares_port is not None else None
