"""Requests to slurmrestd, as a user of its API makes them."""

import re

from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, PermanentFailure, Skipped
from hacfg.drill.provision import USER
from hacfg.slurm.rest import SLURMRESTD

# A root need not have curl, and the token stays out of the command line.
_EXCHANGE = 'exec 3<>"/dev/tcp/$0/$1"; cat >&3; cat <&3'
_OK = 200


def token_from(controller: DrillHost) -> str:
    """root asks, since a site may forbid its users to. It outlasts any drill."""
    command = ("scontrol", "token", f"username={USER}", "lifespan=86400")
    return controller.run(*command).strip().partition("=")[2]


def get(caller: DrillHost, server: DrillHost, path: str, token: str = "") -> tuple[int, str]:
    """The status, or 0 if it hangs up with none, and the whole answer."""
    listeners = server.spec.group.services[SLURMRESTD].listeners if server.spec.group else []
    if not listeners:
        raise Skipped("it listens on no port")
    address, port = listeners[0].address or str(server.spec.address), listeners[0].ports
    headers = [f"X-SLURM-USER-NAME: {USER}", f"X-SLURM-USER-TOKEN: {token}"] if token else []
    request = "\r\n".join([f"GET {path} HTTP/1.1", "Connection: close", *headers, "", ""])
    answer = caller.run("bash", "-ec", _EXCHANGE, address, port, feed=request.encode(), limit=30)
    status = re.match(r"HTTP/\S+ (\d+)", answer)
    return int(status[1]) if status else 0, answer


def check(host: DrillHost, token: str, *, has_slurmdbd: bool) -> str:
    """Returns the version of the API that has answered."""
    listed = _answer(host, "/openapi/v3", token)
    versions: list[str] = re.findall(r"/slurm\\?/(v[\d.]+)\\?/partitions", listed)
    if not (version := max(versions, default=None)):
        raise PermanentFailure(f"slurmrestd on {host.name} has no plugin for Slurm's API")
    paths = [f"/slurm/{version}/partitions"]
    paths += [f"/slurmdb/{version}/qos"] if has_slurmdbd else []
    forged = f"{token.rpartition('.')[0]}.{'A' * 43}"
    for path in paths:
        _answer(host, path, token)
        for what, wrong in (("no token", ""), ("a forged token", forged)):
            if serves(host, path, wrong):
                raise PermanentFailure(f"slurmrestd on {host.name} serves {path} with {what}")
    return version


def serves(host: DrillHost, path: str, token: str) -> bool:
    return get(host, host, path, token)[0] == _OK


def _answer(host: DrillHost, path: str, token: str) -> str:
    status, answer = get(host, host, path, token)
    if status != _OK:
        raise Failed(f"slurmrestd on {host.name} answers {path} with the status {status}")
    return answer
