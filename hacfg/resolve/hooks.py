"""A strict cattrs hook for every scalar type. cattrs' own would take "false" for true."""

import ipaddress
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath, PureWindowsPath

from hacfg.diagnostics import did_you_mean, in_words
from hacfg.model import declaration as kinds
from hacfg.model import hostlist, units
from hacfg.model.htcondor import RemoteHost, RemoteHosts, RemoteManagers
from hacfg.model.scalars import INTEGER, InvalidValue, boolean, matching, number_text, text_of
from hacfg.model.slurm import SlurmAuth
from hacfg.model.systems import ALIASES, SYSTEMS, System
from hacfg.model.topology import Amount, Devices, Mailbox, Subnet
from hacfg.model.version import PATTERN, Version
from hacfg.resolve import ranges
from hacfg.syntax.tree import Column, Text, Value, Word

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4 = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_DOTTED = r"\w[\w-]*(?:\.\w[\w-]*)*"
HOST_NAME = re.compile(_DOTTED, re.ASCII)
_ENDPOINT = re.compile(r"(?a)(?:\[([\w:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?(?:\?sock=[\w.-]+)?")
_LONGEST_REMOTE_NAME = 200  # it is part of a file's name
_DRIVE_OR_SHARE = r"[A-Za-z]:[\\/]|\\\\[^\\]+\\[^\\]"


def integer(value: Value, *, low: int, high: int = 2**32 - 1) -> int:
    wanted = f"a whole number from {low} to {high}"
    text = number_text(value, wanted)
    if not INTEGER.fullmatch(text) or not low <= int(text) <= high:
        raise InvalidValue(value, wanted)
    return int(text)


def memory(value: Value) -> int:
    text = text_of(value, "a size")
    size = units.parse_size(text)
    if size is None:
        raise InvalidValue(value, "a size", units.size_fix(text))
    if size < 2**20:
        raise InvalidValue(value, "a size of at least 1MiB")
    return int(size)


def amount(value: Value) -> int:
    text = text_of(value, "a count or a size")
    if text.isdigit() or not text[:1].isdigit():
        return integer(value, low=1, high=2**63)
    size = units.parse_size(text)
    if not size:
        raise InvalidValue(value, "a count or a size", units.size_fix(text))
    return int(size)


def duration(value: Value) -> int:
    text = text_of(value, "a duration")
    seconds = units.parse_duration(text)
    if seconds is None:
        raise InvalidValue(value, "a finite duration with a unit", units.duration_fix(text))
    if not 1 <= seconds < 2**31:
        raise InvalidValue(value, "a duration from a second to a few years")
    return int(seconds)


def mode(value: Value) -> int:
    return int(matching(value, r"(?:0o|0)?[0-7]{3,4}", "an octal mode such as `0644`"), 8)


def private_mode(value: Value) -> int:
    bits = mode(value)
    if bits & ~0o750 or not bits & 0o400:
        fix = "write `0600` or `0400`; `0640` lets the file's group read it too"
        raise InvalidValue(value, "a mode that lets its owner read and keeps other users out", fix)
    return bits


def path(value: Value, *, windows: bool) -> str:
    text = text_of(value, "an absolute path")
    if not text.isprintable():
        fix = "a path holds no line break or tab; write Windows paths as 'raw strings'"
        raise InvalidValue(value, "an absolute path", fix)
    if ".." in re.split(r"[\\/]", text):
        raise InvalidValue(value, "a path without `..`")
    if text.startswith("/"):
        return str(PurePosixPath("/", text.lstrip("/")))
    if windows and re.match(_DRIVE_OR_SHARE, text):
        return str(PureWindowsPath(text))
    raise InvalidValue(value, "an absolute path", "start it with `/`")


def file_path(value: Value) -> str:
    text = path(value, windows=True)
    names = re.split(r"[\\/]", text)[1:]
    if not all(re.fullmatch(r"(?!\.git)[\w.+@,=~ -]+", name, re.I) for name in names):
        raise InvalidValue(value, "a file's path in letters, digits and `._+@,=~-`")
    return text


def version(value: Value) -> Version:
    return Version(matching(value, PATTERN, 'a version such as "24.11" or "24.0.10"'), value.span)


def system(value: Value) -> System:
    name, known = text_of(value, "an operating system"), SYSTEMS | ALIASES
    if name not in known:
        fix = did_you_mean(name, known, f"use one of {in_words(SYSTEMS, 'or')}")
        raise InvalidValue(value, "an operating system that hacfg knows", fix)
    return known[name]


def slurm_auth(value: Value) -> SlurmAuth:
    return SlurmAuth(matching(value, "munge|slurm", "`munge` or `slurm`"))


def subnet(value: Value) -> Subnet:
    wanted = "a subnet such as `10.0.0.0/16`"
    text = matching(value, r".+/[0-9]+", wanted)
    try:
        interface = ipaddress.ip_interface(text)
    except ValueError:
        raise InvalidValue(value, wanted) from None
    if interface.ip != interface.network.network_address:
        raise InvalidValue(value, "a subnet with no host bits", f"write `{interface.network}`")
    return interface.network


def _expanded(value: Value, wanted: str) -> list[str]:
    text = text_of(value, wanted)
    try:
        names = ranges.expand(text, value.span)
    except ValueError as reason:
        raise InvalidValue(value, wanted, f"fix the range: {reason}") from None
    if not names:
        raise InvalidValue(value, wanted)
    return names


def host_names(value: Value) -> list[str]:
    if isinstance(value, Column):
        return list(value.texts)
    names = _expanded(value, "host names")
    # The names of one range differ only in their digits.
    is_one_range = len(hostlist.split(text_of(value, "host names"))) == 1
    if not all(map(HOST_NAME.fullmatch, names[:1] if is_one_range else names)):
        raise InvalidValue(value, "host names", "use letters, digits, `-`, `_` and dots")
    return names


def addresses(value: Value) -> list[str]:
    found = _expanded(value, "addresses")
    for address in found:
        if not is_address(address):
            fix = f"`{address}` is neither an IP address nor a name; "
            fix += "octets are 0-255, with no leading 0"
            raise InvalidValue(value, "addresses or names", fix)
    return found


def is_address(address: str) -> bool:
    """An IP address, or a name."""
    if IPV4.fullmatch(address):
        return True
    if ":" not in address:
        return bool(HOST_NAME.fullmatch(address)) and not re.fullmatch(r"[0-9.]+", address)
    try:
        return ipaddress.IPv6Address(address).scope_id is None
    except ValueError:
        return False


def remote_hosts(value: Value, *, with_port: bool) -> RemoteHosts:
    wanted = 'another pool\'s "host" or "host:port"' if with_port else 'another pool\'s "host"'
    text = text_of(value, wanted)
    if isinstance(value, Word) and not re.search("[.:]", text):  # it may be a misspelt role
        raise InvalidValue(value, wanted, "give its full name, in quotes")
    found = []
    for each in [text] if text.startswith("[") else _expanded(value, wanted):
        parts = _ENDPOINT.fullmatch(each) if with_port else None
        host, port = (parts[1] or parts[2], parts[3]) if parts else (each, None)
        is_host = is_address(host)
        is_bare_ipv6 = with_port and not parts  # HTCondor would take its end for a port
        if not is_host or is_bare_ipv6 or len(host) > _LONGEST_REMOTE_NAME:
            raise InvalidValue(value, wanted, "name each host: a pattern or a subnet will not do")
        if port and not 0 < int(port) < 2**16:
            raise InvalidValue(value, wanted, "a port is from 1 to 65535")
        found.append(RemoteHost(each, host.lower(), int(port) if port else None, value.span))
    return RemoteHosts(tuple(found))


def devices(value: Value) -> str:
    wanted = 'device paths such as "/dev/nvidia[0-3]"'
    if not all(re.fullmatch(r"/[\w./:+-]+", name) for name in _expanded(value, wanted)):
        raise InvalidValue(value, wanted)
    return text_of(value, wanted)


def prose(value: Value) -> str:
    text = text_of(value, "text")
    if not text.strip():
        raise InvalidValue(value, "some text")
    return text


def _like(pattern: str, wanted: str) -> Callable[[Value], str]:
    return partial(matching, pattern=pattern, wanted=wanted)


HOOKS: dict[object, Callable[[Value], object]] = {
    bool: boolean,
    str: prose,
    Word: lambda value: Word(text_of(value, "a name"), value.span),
    Text: lambda value: Text(text_of(value, "text"), value.span),
    kinds.Name: _like(r"\w[\w.-]{0,63}", "a name of letters, digits and `_.-`"),
    kinds.Domain: _like(_DOTTED, "a domain such as `example.org`"),
    kinds.Account: _like(r"\w[\w.-]*", "an account's name"),
    kinds.Identity: _like(rf"\w[\w.-]*(?:@{_DOTTED})?", 'an account, or "account@domain"'),
    kinds.PosixPath: partial(path, windows=False),
    kinds.AnyPath: partial(path, windows=True),
    kinds.FilePath: file_path,
    kinds.Count: partial(integer, low=1, high=65535),
    kinds.Natural: partial(integer, low=0),
    kinds.Few: partial(integer, low=0, high=1000),
    kinds.Port: partial(integer, low=1, high=65535),
    kinds.Mode: mode,
    kinds.PrivateMode: private_mode,
    units.Bytes: memory,
    units.Seconds: duration,
    Amount: amount,
    Devices: devices,
    Mailbox: _like(rf"\w[\w.+'%=-]*(?:@{_DOTTED})?", "a mail address"),
    Subnet | None: subnet,
    RemoteHosts: partial(remote_hosts, with_port=False),
    RemoteManagers: partial(remote_hosts, with_port=True),
    SlurmAuth: slurm_auth,
    System: system,
    Version: version,
}
