"""The booted part of a pool: its services, and which schedd the users of each host submit to."""

from collections.abc import Iterator
from functools import partial

from hacfg import keys
from hacfg.deployment.htcondor.listeners import listener_of
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.duties import PoolDuties, QueueDuties
from hacfg.drill.errors import Failed
from hacfg.drill.htcondor.commands import Route, machine_name, setting
from hacfg.drill.log_excerpts import LogLine, error_lines
from hacfg.drill.provision import USER, USER_HOME
from hacfg.drill.steps import FailoverService
from hacfg.htcondor.config import Config
from hacfg.htcondor.services import CONDOR
from hacfg.model.failover import election_time
from hacfg.native.secrets import POOL_KEY


class BootedPool:
    def __init__(self, cluster: Cluster, duties: PoolDuties) -> None:
        self._cluster, self._duties = cluster, duties
        self.managers = cluster.among(duties.managers)
        self.workers = cluster.among(duties.execute)
        self.hosts = cluster.among(duties.hosts)
        self.parallel = cluster.among(duties.parallel)
        self.negotiator = self._negotiator()
        self.schedds: dict[QueueDuties | str, FailoverService] = {
            **{q: self._schedd(q.name, cluster.among(q.hosts)) for q in duties.queues},
            **{host.name: self._schedd(host.name, [host]) for host in cluster.among(duties.submit)},
        }
        self.schedds = {key: each for key, each in self.schedds.items() if each.hosts}
        self.routes = [route for host in self.hosts for route in self._routes_from(host)]

    @property
    def dedicated_scheduler(self) -> FailoverService | None:
        wanted = schedd_title(self._duties.dedicated_scheduler or "")
        return next((each for each in self.schedds.values() if each.name == wanted), None)

    def name_of(self, schedd: FailoverService) -> str:
        """The name by which a command asks for it."""
        key = next(key for key, each in self.schedds.items() if each is schedd)
        if isinstance(key, QueueDuties):
            return f"{key.name}@"
        host = schedd.hosts[0].spec
        return host.full_name if host.facts.domain else f"{host.node}@"

    def port(self, host: DrillHost, daemon: str) -> int:
        """Falls back on the pool's `port` if the daemon has no fixed, known one."""
        return next(iter(listener_of(_config(host), daemon).bound), self._duties.port)

    def collector(self, manager: DrillHost) -> tuple[str, str]:
        """The flag with which a command asks this manager and no other."""
        return "-pool", f"{machine_name(manager)}:{self.port(manager, 'COLLECTOR')}"

    def logs(self, *first: DrillHost) -> list[LogLine]:
        schedds = (host for schedd in self.schedds.values() for host in schedd.hosts)
        hosts = [host for host in dict.fromkeys([*first, *schedds, *self.managers]) if host.pid]
        folders = {host: setting(host, "LOG") or "/var/log/condor" for host in hosts}
        output = f"{CONDOR.name}.service"
        return error_lines((h, files) for h in hosts for files in (output, f"{folders[h]}/*Log*"))

    def _negotiator(self) -> FailoverService:
        def ask(host: DrillHost) -> None:
            _ask(host, "condor_negotiator", "condor_userprio", "-negotiator", *self.collector(host))

        config = _config(self.managers[0])
        timeout, primary = config.get("HAD_CONNECTION_TIMEOUT"), config.get("HAD_USE_PRIMARY")
        count, timers = len(self.managers), self._cluster.built.site.timers
        seconds = (timeout.integer if timeout else None) or timers.had_timeout(count)
        return FailoverService(
            name="negotiator",
            hosts=self.managers,
            is_active=lambda host: host.runs("condor_negotiator"),
            ask=ask,
            logs=partial(self.logs, *self.managers),
            prefers_primary=bool(primary and primary.boolean),
            startup=election_time(count, seconds) if count > 1 else 0,
        )

    def _schedd(self, name: str, hosts: list[DrillHost]) -> FailoverService:
        return FailoverService(
            name=schedd_title(name),
            hosts=hosts,
            is_active=lambda host: host.runs("condor_schedd"),
            ask=lambda host: _ask(host, "condor_schedd", "condor_q"),
            logs=partial(self.logs, *hosts),
            prefers_primary=False,
        )

    def _routes_from(self, host: DrillHost) -> Iterator[Route]:
        member = host.spec.member
        own = [key for key, schedd in self.schedds.items() if host in schedd.hosts]
        remote: list[QueueDuties | str] = [
            key
            for key in self.schedds
            if isinstance(key, QueueDuties) and key.clients.has_member(member)
        ]
        if not (own or remote) and self._duties.clients.has_member(member):
            by_token = [
                k for k in self.schedds if not (isinstance(k, QueueDuties) and k.has_auth_dir)
            ]
            remote = (by_token or list(self.schedds))[:1]
        yield from (Route(host, self.schedds[key]) for key in own)
        has_default = not own and _config(host).get("SCHEDD_HOST")
        for key in (each for each in remote if each not in own):
            name = None if has_default else self.name_of(self.schedds[key])
            yield Route(host, self.schedds[key], name)

    def issue_user_tokens(self) -> list[DrillHost]:
        """On the hosts whose users have no other way to authenticate. Returns those hosts."""
        built, key = self._cluster.built, self._cluster.provisioner.secret(POOL_KEY)
        hosts = list(dict.fromkeys(route.host for route in self.routes if _needs_a_token(route)))
        if not key or not built.trust or built.trust.why_no_token:
            return []
        for host in hosts:
            token = keys.token(key, f"{USER}@{setting(host, 'UID_DOMAIN')}", built.trust)
            host.write(f"{USER_HOME}/.condor/tokens.d/drill", token, USER, 0o600)
        return hosts


def schedd_title(queue_or_host: str) -> str:
    return f"schedd of {queue_or_host}"


def _config(host: DrillHost) -> Config:
    config = host.spec.group.htcondor if host.spec.group else None
    assert config
    return config


def _needs_a_token(route: Route) -> bool:
    ends = (route.host, route.schedd.hosts[0])
    is_local = route.schedd.hosts == [route.host]
    return not (is_local or all(setting(host, "FS_REMOTE_DIR") for host in ends))


def _ask(host: DrillHost, daemon: str, *query: str) -> None:
    if not host.runs(daemon):
        raise Failed(f"{daemon} is not running on {host.name}")
    host.run(*query, user=USER, limit=5)
