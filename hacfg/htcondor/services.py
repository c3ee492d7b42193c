"""HTCondor's one service, and who calls the daemons that its master starts."""

from attrs import frozen

from hacfg.native.image import CONDOR_DIR
from hacfg.native.secrets import FOREIGN_TOKEN, POOL_KEY, TOKEN
from hacfg.native.units import Unit

CONDOR = Unit(
    name="condor", folder=CONDOR_DIR, secrets=(POOL_KEY, TOKEN, FOREIGN_TOKEN), reloads=True
)


@frozen
class Call:
    """The callers and servers are duties of `Layout`."""

    callers: tuple[str, ...]  # none means every host of the pool
    servers: str
    daemon: str
    purpose: str
    foreign_purpose: str = ""  # why another site's managers call it too


# The calls to the managers depend on which daemons share a port: see deployment/htcondor/calls.py.
CALLS = (
    Call(
        (), "schedds", "SCHEDD", "the schedd: commands, matches, claims", "the schedd: negotiation"
    ),
    Call(
        ("managers", "schedds"),
        "execute",
        "STARTD",
        "the startd: claims, jobs, administration",
        "the startd: news of a match",
    ),
    Call((), "credd", "CREDD", "the credd"),
)
