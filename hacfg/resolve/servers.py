"""Fields that name hosts of the site, or in quotes those of another site."""

from collections.abc import Callable

from hacfg.model.declaration import Servers
from hacfg.model.scalars import matching
from hacfg.resolve.names import Namespace
from hacfg.syntax.tree import ListOf, Text, Value, items_of

_HOST_AND_PORT = r"(?:\w[\w.-]*|\[[0-9a-fA-F:.]+\])(?::[0-9]{1,5})?"
_WANTED = 'a host set, or another site\'s "host" or "host:port"'


def managers(names: Namespace, value: Value) -> Servers:
    return _servers(names, value, rf"{_HOST_AND_PORT}(?:\?sock=[\w.-]+)?", lambda _: False)


def accounting_hosts(names: Namespace, value: Value) -> Servers:
    return _servers(names, value, _HOST_AND_PORT, names.declares)


def _servers(
    names: Namespace, value: Value, pattern: str, is_own: Callable[[Text], bool]
) -> Servers:
    items = list(items_of(value))
    foreign = tuple(item for item in items if isinstance(item, Text) and not is_own(item))
    hosts = names.host_set(ListOf(tuple(it for it in items if it not in foreign), value.span))
    for name in foreign:
        matching(name, pattern, _WANTED)
    return Servers(hosts, foreign)
