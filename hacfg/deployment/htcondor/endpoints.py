"""The places that an option such as COLLECTOR_HOST names."""

import re

from attrs import frozen

from hacfg.htcondor.config import Value, split

THIS_HOST = "$(full_hostname)"  # stands for a host's own name where that is not known
_OWN_NAME = re.compile(r"\$\((?:FULL_HOSTNAME|HOSTNAME|IP_ADDRESS|IPV[46]_ADDRESS)\)", re.I)
_ADDRESS = re.compile(r"<?(\[[0-9a-fA-F:.]+\]|[\w.-]*)(?::([0-9]{1,5}))?(?:\?([^>]*))?>?")


@frozen
class Endpoint:
    text: str
    host: str  # in lower case
    port: int | None
    sock: str | None


def endpoints(value: Value | None) -> tuple[Endpoint, ...]:
    """A list of `host:port?sock=name`. Empty unless every item can be read."""
    if not value or not (value.certain or _OWN_NAME.search(value.text)):
        return ()
    found = []
    for item in split(value.text):
        plain, is_own = _OWN_NAME.subn("own", item)
        match = _ADDRESS.fullmatch(plain)
        if not match or "$" in plain:
            return ()
        host = THIS_HOST if is_own else match[1].strip("[]").rstrip(".").lower()
        sock = re.search(r"(?:^|[&;])sock=([^&;]+)", match[3] or "")
        found.append(
            Endpoint(item, host, int(match[2]) if match[2] else None, sock[1] if sock else None)
        )
    return tuple(found)
