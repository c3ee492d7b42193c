"""What is special about the tokens that pools exchange in order to flock."""

from collections.abc import Iterator
from pathlib import Path

from hacfg.keys.problem import Problem, quoted
from hacfg.keys.tokens import Token
from hacfg.keys.trust import Trust
from hacfg.native.configuration import Secret

_LEVEL = "ADVERTISE_SCHEDD"


def send(secret: Secret) -> str:
    host = secret.identity.partition("@")[0]
    return f"  send it privately to the admin of {host}, whose schedd flocks here with it"


def how_to_get(path: Path) -> str:
    return (
        f"ask that pool's admin for {path.name}, as the section Flocking of the tree's README "
        f"says, and put it there with `install -D -m 0600 FILE {quoted(path)}`"
    )


def problems(path: Path, found: list[Token], trust: Trust) -> Iterator[Problem]:
    """Only the other pool can verify the signature."""
    if own := {str(token.claims.get("iss")) for token in found}.intersection(trust.domains):
        # A daemon offers the first token of its server's domain, which is that of its own pool.
        message = f"is issued by {min(own)}, this pool's own TRUST_DOMAIN, and so is never used"
        fix = "if it is the other pool's token, one of the two pools must set another TRUST_DOMAIN"
        yield Problem(message, fix)
    elif all(token.scope and token.scope.isdisjoint({_LEVEL, "DAEMON"}) for token in found):
        yield Problem(f"is not good for {_LEVEL}, which a schedd needs to flock", how_to_get(path))
