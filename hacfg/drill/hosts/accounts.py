"""Gives a host accounts with chosen ids, whatever its packages have taken."""

from collections.abc import Iterable, Mapping
from itertools import count

from hacfg.drill.hosts.machine import Machine

_FIRST_SPARE_ID = 52000
# Leaves an account as if it had been made, with its uid and gid, before its package came.
_ACCOUNT = """
renumber_user() {
    old=$(id -u "$1"); usermod -u "$2" "$1"
    find /etc /var -xdev -uid "$old" -exec chown -h "$2" {} +
}
renumber_group() {
    old=$(getent group "$1" | cut -d: -f3); groupmod -g "$2" "$1"
    find /etc /var -xdev -gid "$old" -exec chgrp -h "$2" {} +
}
name=$1 uid=$2 gid=$3 spare=$4
holder=$(getent passwd "$uid" | cut -d: -f1)
[ "${holder:-$name}" = "$name" ] || [ "$uid" = 0 ] || renumber_user "$holder" "$spare"
if getent group "$gid" >/dev/null; then :
elif getent group "$name" >/dev/null; then renumber_group "$name" "$gid"
else groupadd -g "$gid" "$name"; fi
if ! getent passwd "$name" >/dev/null; then useradd --badname -l -o -u "$uid" -g "$gid" "$name"
elif [ "$(id -u "$name")" != "$uid" ]; then renumber_user "$name" "$uid"; fi
usermod -g "$gid" "$name"
"""


def make(machine: Machine, ids: Mapping[str, tuple[int, int]], others: Iterable[str] = ()) -> None:
    """`ids` has a uid and a gid by name. The `others` only have to exist."""
    rows = [line.split(":") for line in machine.read("/etc/passwd").splitlines()]
    # An account from an earlier call keeps its uid, by which a running slurmctld knows it.
    taken = {number for pair in ids.values() for number in pair} | {int(row[2]) for row in rows}
    spare = (number for number in count(_FIRST_SPARE_ID) if number not in taken)
    known = {row[0] for row in rows}
    missing = sorted({*others} - known - ids.keys())
    given = {name: (number, number) for name, number in zip(missing, spare, strict=False)}
    for name, pair in {**ids, **given}.items():
        machine.run("sh", "-ec", _ACCOUNT, "sh", name, *map(str, (*pair, next(spare))))
