"""What a host's name or address in a native file stands for."""

from ipaddress import ip_address

from hacfg.model.hostlist import is_numeric


def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def is_loopback(name: str) -> bool:
    if name.startswith("127.") or ":" in name:
        return is_address(name) and ip_address(name).is_loopback
    return short(name) in ("localhost", "localhost4", "localhost6")


def short(name: str) -> str:
    """For comparing: a name without its domain, or a whole address, in lower case."""
    return name.lower() if is_numeric(name) else name.partition(".")[0].lower()


def node_name(host: str) -> str:
    """What Slurm calls a host: the name without its domain, in its own letter case."""
    return host.partition(".")[0]


def same_host(one: str, other: str) -> bool:
    """Of names in lower case, either of which may be short."""
    return one == other if "." in one and "." in other else short(one) == short(other)
