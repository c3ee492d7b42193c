"""What the playbook asks of hacfg: its tags and variables, and what its hosts have answered."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from attrs import Factory, frozen

from hacfg.deployment.units import UNITS
from hacfg.diagnostics import ErrorWithHelp, in_words
from hacfg.model.hostlist import expand_all
from hacfg.output.preflight.check import GROUPS
from hacfg.plan.rollout.pace import DEFAULT_WAVE, seconds, wave_size


class Refusal(ErrorWithHelp):
    """Ends a run of the playbook before it has changed anything."""


@frozen(kw_only=True)
class Options:
    """Each is a variable of the playbook, after `hacfg_`."""

    replace_keys: bool = False
    accept: Sequence[str] = ()
    drain: int = 0
    wave: str = DEFAULT_WAVE
    leave_behind: Sequence[str] = ()
    restart: Sequence[str] = ()
    skip: Sequence[str] = ()
    wait: int = 120
    backups: int = 10


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.-]+", text)


def _among(known: Sequence[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        if unknown := [word for word in _words(text) if word not in known]:
            raise ValueError(f"it takes {in_words(known)}; not {in_words(unknown)}")
        return _words(text)

    return read


_READERS: dict[str, Callable[[str], Any]] = {
    "replace_keys": lambda text: text.lower() in ("true", "yes", "on", "1"),
    "accept": _words,
    "drain": seconds,
    "wave": wave_size,
    "leave_behind": expand_all,
    "restart": _among(list(UNITS)),
    "skip": _among(list(GROUPS)),
    "wait": seconds,
    "backups": int,
}


def _option(name: str, value: object) -> Any:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    try:
        return _READERS[name](text)
    except ValueError as reason:
        message = f"cannot use hacfg_{name}={text}: {reason}"
        raise Refusal(message, "the top of playbook.yml has an example") from None


@frozen(kw_only=True)
class Request:
    tree: Path
    scratch: Path
    keys: Path | None
    only_copies: bool
    options: Options
    tags: frozenset[str]
    check: bool
    diff: bool
    folders: Mapping[str, str]  # of the hosts in the run
    answers: Mapping[str, Mapping[str, Any]] = Factory(dict)  # Ansible's result for each host

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            given = json.loads(text)
            options = {n: _option(n, v) for n, v in given["options"].items() if v not in ("", None)}
            return cls(
                tree=Path(given["tree"]),
                scratch=Path(given["scratch"]),
                keys=Path(given["keys"]) if given["keys"] else None,
                only_copies=given["only_copies"],
                options=Options(**options),
                tags=_tags(set(given["tags"]), set(given["skip_tags"])),
                check=given["check"],
                diff=given["diff"],
                folders=given["folders"],
                answers=dict(zip(given.get("hosts", ()), given.get("seen", ()), strict=True)),
            )
        except (ValueError, KeyError, TypeError):
            message = "this is not a request of the playbook's"
            fix = "run playbook.yml, which calls this command; `hacfg build` renews it"
            raise Refusal(message, fix) from None


def _tags(run: set[str], skipped: set[str]) -> frozenset[str]:
    """With those that the others imply."""
    known = {"all", "install", "preflight", "activate", "stage", "drift"}
    if not run & known:
        message = f"the playbook has no tag {in_words(sorted(run))}"
        raise Refusal(message, f"choose from {in_words(sorted(known))}")
    run |= {"install", "activate"} if "all" in run else set()
    run |= {"preflight"} if run & {"install", "activate"} else set()
    return frozenset(run - skipped)
