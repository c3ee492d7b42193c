"""Policy that changes when a daemon fails over to another host."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.htcondor.peers import Peers, described, elections, hosts_of, queues
from hacfg.diagnostics import Label
from hacfg.htcondor import constant
from hacfg.htcondor.config import Config, Definition, Origin, Value, split
from hacfg.htcondor.families import unprefixed
from hacfg.htcondor.names import BUILT_IN
from hacfg.htcondor.readers import HOST_DAEMON, readers_of
from hacfg.model.hostnames import short
from hacfg.rules.dead_lines import names_of
from hacfg.rules.registry import Findings, rule, warning


def _peers(pool: Peers) -> Iterator[tuple[str, list[Config]]]:
    """Each daemon that fails over, and the configs of the hosts that take turns to run it."""
    found: dict[tuple[str, str], list[Config]] = defaultdict(list)
    for election in elections(*pool.hosts):
        if election.controllee == "NEGOTIATOR":
            found["NEGOTIATOR", ""].append(election.host.config)
    for config in pool.configs:
        for lock in queues(config):
            name = lock.daemon.get("SCHEDD_NAME")
            found["SCHEDD", f"{name.text if name else ''} {lock.folder}"].append(config)
    for (daemon, _), configs in found.items():
        yield daemon, [each for each in dict.fromkeys(configs) if each.whole]


def _policy(config: Config, daemon: str) -> Iterator[Definition]:
    """The lines that only this daemon and its helpers read. A path may well differ by host."""
    for key, line in config.last.items():
        name = unprefixed(key)
        readers, spec = readers_of(name), BUILT_IN.find(name)
        is_own = daemon in (HOST_DAEMON[each] for each in readers) and "STARTD" not in readers
        if line.source is not Origin.PACKAGE and is_own and spec and spec.type != "path":
            yield from [] if name.endswith("_DEBUG") else [line]


def _meaning(config: Config, value: Value | None) -> Hashable:
    if not value:
        return None
    text, spec = value.text.lower(), BUILT_IN.find(unprefixed(value.name.upper()))
    for host in config.image.hosts[:1]:
        text = text.replace(short(host), "$(hostname)")
    if spec and spec.type == "list":
        return frozenset(split(text))
    number = constant.evaluate(text)
    return number if isinstance(number, int | float) else "".join(text.split())


def _differs(line: Definition, daemon: str, one: Config, other: Config) -> bool:
    ours, theirs = (each.get(unprefixed(line.key), daemon) for each in (one, other))
    if ours and theirs and not (ours.resolved and theirs.resolved) and ours.raw == theirs.raw:
        return False
    same_text = ours and theirs and ours.text == theirs.text
    return not same_text and _meaning(one, ours) != _meaning(other, theirs)


@rule
def ha_policy_differs(deployment: Deployment) -> Findings:
    """The hosts that take turns to run a negotiator or a schedd give it different policies.

    Only its state moves with a failover. Each host reads its own files, so groups, quotas, limits
    and transforms that one host lacks are gone for as long as that host is in charge.

    Bad:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on head1 { PRIORITY_HALFLIFE = 3600 } }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on head { PRIORITY_HALFLIFE = 3600 } }
    """
    for daemon, configs in (each for pool in deployment.pools for each in _peers(pool)):
        for other in configs[1:]:
            first = configs[0]
            lines = {
                unprefixed(it.key): (it, c) for c in (other, first) for it in _policy(c, daemon)
            }
            odd = [(it, c) for it, c in lines.values() if _differs(it, daemon, first, other)]
            if not odd:
                continue
            line, owner = odd[0]
            rival = (other if owner is first else first).last.get(line.key)
            yield warning(
                f"the {daemon.lower()}s of {described(first.master)} and {described(other.master)}"
                f" differ in {names_of([each for each, _ in odd])}",
                line.raw.span,
                f"on {described(owner.master)}",
                related=(Label(rival.raw.span, "on the other"),) if rival and rival.given else (),
                consequence="a failover changes the policy",
                help="give both hosts the same settings",
                hosts=hosts_of([first.master, other.master]),
                option=line.name.text,
            )
            break
