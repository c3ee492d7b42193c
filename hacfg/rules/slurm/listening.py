"""The ports on which Slurm's daemons listen."""

import re
from collections.abc import Iterator
from itertools import combinations

from attrs import frozen

from hacfg.diagnostics import Label
from hacfg.model.hostnames import is_loopback, short
from hacfg.rules.registry import Findings, error, slurm_rule
from hacfg.rules.slurm.daemons import controller_names, node_on, storage_option, uses_slurmdbd
from hacfg.slurm.config import Config, File, Value


@frozen
class _Listener:
    program: str
    option: str
    text: str | None
    given: Value | None

    @property
    def ports(self) -> range:
        found = re.fullmatch(r"([1-9][0-9]{0,4})(?:-([0-9]{1,5}))?", self.text or "")
        return range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)


def _hosts(config: Config) -> Iterator[tuple[str, list[_Listener]]]:
    """The hosts of slurmctld and slurmdbd, with all that listens there."""

    def listener(program: str, option: str) -> _Listener:
        return _Listener(program, option, config.option(option), config.get(option))

    controllers = controller_names(config)
    accounting: set[str] = set()
    if uses_slurmdbd(config):
        host, backup = storage_option(config, "Host"), config.get("AccountingStorageBackupHost")
        accounting = {short(each.text) for each in (host, backup) if each}
        if is_loopback(host.text if host else config.option("AccountingStorageHost") or ""):
            accounting = controllers
    for name in sorted(controllers | accounting):
        found = [listener("slurmctld", "SlurmctldPort")] if name in controllers else []
        found += [listener("slurmdbd", "AccountingStoragePort")] if name in accounting else []
        if node := node_on(config, name) or (name in controllers and node_on(config, "localhost")):
            own = node.get("Port")
            slurmd = listener("slurmd", "SlurmdPort")
            found.append(_Listener("slurmd", "Port", own.text, own) if own else slurmd)
        yield name, found
    if config.slurmdbd:
        yield from _beside_database(config.slurmdbd)


def _beside_database(file: File) -> Iterator[tuple[str, list[_Listener]]]:
    def listener(program: str, option: str, default: str) -> _Listener:
        given = file.get(option)
        return _Listener(program, option, given.text if given else default, given)

    server, own = file.get("StorageHost"), file.get("DbdHost")
    if not file.whole or not server or not own or server.text == "localhost":  # which is a socket
        return
    if is_loopback(server.text) or short(server.text) == short(own.text):
        database = listener("the database", "StoragePort", "3306")
        yield own.text, [listener("slurmdbd", "DbdPort", "6819"), database]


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
    for host, listeners in _hosts(config):
        for one, other in combinations(listeners, 2):
            port = max(one.ports.start, other.ports.start)
            places = [each.given.span for each in (one, other) if each.given]
            if places and port in one.ports and port in other.ports:
                yield error(
                    f"`{one.option}` and `{other.option}` both take port {port} on {host}",
                    places[0],
                    related=tuple(Label(span, f"for {other.program}") for span in places[1:]),
                    consequence=f"{one.program} and {other.program} cannot both listen there",
                    help="give each a port of its own",
                    option=one.option if one.given else other.option,
                )
