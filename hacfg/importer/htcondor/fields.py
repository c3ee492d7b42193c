"""The lower-case fields of the `htcondor` block, from the options that they would derive."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, takewhile

from attrs import frozen

from hacfg.htcondor.config import split
from hacfg.htcondor.names import CATALOG
from hacfg.importer import literals
from hacfg.importer.document import Item, Setting, one_or_list
from hacfg.importer.draft import Draft, DraftHost
from hacfg.importer.htcondor.config_groups import DOTTED, HostConfigGroup
from hacfg.importer.htcondor.flocking import flock_block
from hacfg.importer.htcondor.hosts import HostAssignment, usual_value
from hacfg.importer.htcondor.queues import Queue, names_of, parallel_block
from hacfg.importer.topology import Topology
from hacfg.model.htcondor import DEFAULT_PORT, HOST_BASED
from hacfg.output.listing import Manifest

_ENDPOINT = re.compile(rf"{DOTTED.pattern}(?::[0-9]{{1,5}})?(?:\?sock=\w+)?", re.ASCII)
_USUAL_AUTH = ["fs", "idtokens"]
_NO_MANAGER = "cm.example.org"


@frozen
class Fields:
    groups: Sequence[HostConfigGroup]
    assignment: HostAssignment
    queues: Sequence[Queue]
    network: str
    manifest: Manifest | None
    draft: Draft

    def items(self, topology: Topology) -> Iterator[Item]:
        yield self._managers(topology)
        duties = ((name, members) for name, members in self._duties().items() if members)
        for position, (name, members) in enumerate(duties):
            comments = () if position else self.assignment.marks
            yield Setting(name, topology.set_of(members), comments=comments)
        account = self._account()
        optional = {
            "network": self.network,
            "collectors": self._sub_collectors(),
            "port": self._port(),
            "auth": self._auth(),
            "run_as": account and literals.word(account),
            "admins": self._admins(account),
        }
        yield from (Setting(key, value) for key, value in optional.items() if value)
        yield from (queue.block(topology) for queue in self.queues)
        yield from parallel_block(self.groups, self.queues, topology)
        yield from flock_block(self.groups, optional["auth"], topology, self.draft)

    def _given(self, name: str) -> str:
        """The value that the managers give an option, or else that most hosts do."""
        managers = (each for each in self.groups if each.is_manager)
        return usual_value(name, managers) or usual_value(name, self.groups)

    def _managers(self, topology: Topology) -> Setting:
        if own := [host.name for host in self.assignment.managers]:
            return Setting("managers", topology.in_order(own))
        lists = (s.endpoints(n) for s in self.groups for n in ("COLLECTOR_HOST", "CONDOR_HOST"))
        names = next((each for each in lists if each and all(map(_ENDPOINT.fullmatch, each))), ())
        quoted = [literals.string(name) for name in dict.fromkeys(names or [_NO_MANAGER])]
        marks = []
        if not names:
            marks = self.draft.assume(f"{_NO_MANAGER} stands for a manager that no file names")
        elif not self.manifest:
            what = "the managers are another site's; if they are yours, import their files too"
            marks = self.draft.assume(what)
        return Setting("managers", one_or_list(quoted), comments=marks)

    def _duties(self) -> dict[str, list[str]]:
        serving = {each for queue in self.queues for each in queue.servers}
        placed = serving | {each for queue in self.queues for each in queue.clients}
        submit = [each for each in self.groups if each.runs("SCHEDD") and each not in serving]
        execute = [each for each in self.groups if each.runs("STARTD")]
        placed |= {*submit, *execute}
        managers = {host.name for host in self.assignment.managers}
        idle = names_of([each for each in self.groups if each not in placed])
        return {
            "submit": names_of(submit),
            "execute": names_of(execute),
            "clients": [name for name in idle if name not in managers],
        }

    def _sub_collectors(self) -> str:
        """Counts those behind the shared port. Any with its own port stays a custom daemon."""
        managers = [each for each in self.groups if each.is_manager]

        def is_one(name: str) -> bool:
            return all(
                each.runs(name)
                and "-sock" in (arguments := each.given(f"{name}_ARGS").split())
                and "-p" not in arguments
                for each in managers
            )

        names = (f"COLLECTOR{number}" for number in count(2))
        found = len(list(takewhile(is_one, names))) if self.assignment.managers else 0
        return str(found) if 0 < found <= 1000 else ""

    def _port(self) -> str:
        port = self._given("SHARED_PORT_PORT") or self._given("COLLECTOR_PORT")
        is_valid = re.fullmatch("[1-9][0-9]{0,4}", port) and int(port) < 2**16
        is_collectors = not self.assignment.managers or f":{port}" in self._given("COLLECTOR_HOST")
        return port if is_valid and is_collectors and port != str(DEFAULT_PORT) else ""

    def _auth(self) -> str:
        """`auth` decides which secrets the hosts need. The imported options are kept too."""
        given = self._given("SEC_DEFAULT_AUTHENTICATION_METHODS")
        words = split((given or self._given("SEC_DAEMON_AUTHENTICATION_METHODS")).lower())
        table, version = CATALOG.table("authentication-method"), self.groups[0].config.version
        implied = ("fs_remote",) if any(queue.auth_dir for queue in self.queues) else ()
        known = (w for w in words if w in table and table[w].known_to(version) and w not in implied)
        methods = list(dict.fromkeys("fs" if word == "ntsspi" else word for word in known))
        level = self.groups[0].config.get("SEC_DEFAULT_AUTHENTICATION")
        is_required = level and level.text.upper() in ("REQUIRED", "PREFERRED")
        if methods in ([], ["fs"]) and not is_required:
            hosts = (host for each in self.groups for host in each.hosts)
            are_known = all(not host.is_dynamic or self._has_subnet(host) for host in hosts)
            return HOST_BASED if are_known else "[fs]"
        return literals.words(methods) if methods not in ([], _USUAL_AUTH) else ""

    def _has_subnet(self, host: DraftHost) -> bool:
        head = f"network {host.facts.get('network')}"
        items = (item for each in self.draft.networks if each.head == head for item in each.items)
        return any(isinstance(item, Setting) and item.key == "subnet" for item in items)

    def _account(self) -> str:
        """CONDOR_IDS has only numbers, and only a manifest has their name."""
        users = self.manifest.users if self.manifest else ()
        ids = self._given("CONDOR_IDS")
        return next((user.name for user in users if ids == f"{user.uid}.{user.gid}"), "")

    def _admins(self, account: str) -> str:
        if not self.groups[0].is_generated:
            return ""
        usual = {"root", "condor", "SYSTEM", "Administrator", account}
        names = (name for name in split(self._given("QUEUE_SUPER_USERS")) if name not in usual)
        admins = [name for name in names if re.fullmatch(rf"\w[\w.-]*(?:@{DOTTED.pattern})?", name)]
        return literals.words(admins) if admins else ""
