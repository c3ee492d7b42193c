"""Which ads an expression sees, and what it must give."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any, NamedTuple

from hacfg.htcondor.classad.names import Attribute, attributes_of, known, table
from hacfg.htcondor.classad.types import Type, named

ANY_AD = "any"
SCOPES = {"JOB": "job", "SCHEDD": "schedd", "SLOT": "machine", "MACHINE": "machine"}


class Context(NamedTuple):
    """contexts.toml explains the fields."""

    my: str = ANY_AD
    target: str | None = ANY_AD
    gives: Type = Type.ANY
    scopes: Sequence[str] = ()
    lost: str = ""
    like: Attribute | None = None
    always: str = ""
    undoes: str = ""
    in_ad: bool = False
    exits: bool = False
    total: bool = False
    admits: bool = False
    statuses: Sequence[int] = ()
    defines: str = ""  # the upper-case name under which MY holds the expression itself

    def ads(self, scope: str) -> tuple[str, ...]:
        """Where a name with this upper-case prefix, or with none, is looked for."""
        if scope in SCOPES:
            return (SCOPES[scope],) if scope in self.scopes or self.my == ANY_AD else ()
        ads = {"": (self.my, self.target), "MY": (self.my,), "TARGET": (self.target,)}
        return tuple(ad for ad in ads.get(scope, (ANY_AD,)) if ad)


# The inside of a `$$([ ])` in a job's attribute, which the schedd evaluates once it has a match.
ON_MATCH = Context("job", "machine", Type.ANY, lost="the job goes on hold when it is matched")


def of_attribute(ad: str, name: str) -> Context:
    """For an expression that is put into an ad."""
    like = attributes_of(ad).get(name.upper())
    gives = like.type if like else Type.ANY
    gives = Type.NUMBER if gives in Type.NUMBER else Type.BOOL if gives is Type.TRUTH else gives
    target = {"machine": "job", "job": "machine"}.get(ad, ANY_AD)
    return Context(ad, target, gives, like=like, defines=name.upper())


@lru_cache(maxsize=1024)
def of_option(key: str) -> Context | None:
    rows = _contexts()
    return rows.get(key) or next((rows[it] for it in rows if fnmatchcase(key, it)), None)


@cache
def _contexts() -> dict[str, Context]:
    return {name.upper(): _context(name, **row) for name, row in table("contexts").items()}


def _context(name: str, sees: str, gives: str, like: str = "", **others: Any) -> Context:
    my, _, target = sees.partition(" ")
    defines = name.upper() if others.get("in_ad") else ""
    model = known(like.upper())[0] if like else None
    return Context(my, target or None, named(gives), like=model, defines=defines, **others)
