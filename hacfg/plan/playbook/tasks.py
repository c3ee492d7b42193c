"""Steps as Ansible's tasks.

No task fails by itself, since Ansible would then drop its host and go on with the others. A second
task notes how each went, so that all hosts stop together, go back, and fail at the end.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from shlex import join
from typing import Any

import yaml

from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import Member, name_of
from hacfg.plan.rollout.steps import Run
from hacfg.plan.state import Hosts

_TAKES_PART = "inventory_hostname in hacfg_on.split() and inventory_hostname not in hacfg_problems"
_RESULTS = "hacfg_on.split() | zip(hacfg_on.split() | map('extract', hostvars, 'hacfg_done'))"
_FINDINGS = "stdout_lines | default([]) | reject('match', '(ok|key|skipped) ') | list"
_WHAT_FAILED = (
    f"{{{{ (hacfg_problem.{_FINDINGS}"
    " + (hacfg_problem.stderr_lines | default([]) if hacfg_problem.rc | default(0)"
    " else [hacfg_problem.msg | default('')])"
    " + [hacfg_end[hacfg_stopped], hacfg_advice if hacfg_stopped else '']) | select | list }}"
)
_ENDINGS = {
    "checking": "Nothing was installed, and no daemon was told anything.",
    "changing": "The rollout has stopped, and each host is back where its last step left it.",
    "": "The other hosts went on. Run the playbook here again.",
}


class Phase(StrEnum):
    CHECKING = "checking"  # it changes nothing, and so runs in check mode too
    CHANGING = "changing"


class Text(str):
    """What Ansible must not take for a template."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(
    Text, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text), style='"')
)


class Tasks:
    def __init__(self, servers: Hosts, wait: int) -> None:
        self._servers, self._wait = servers, wait
        start = {"hacfg_problems": {}, "hacfg_stopped": "", "hacfg_advice": ""}
        self._tasks: list[dict[str, Any]] = [_once("Begin", start)]

    def run(self, title: str, run: Run, phase: Phase = Phase.CHANGING, advice: str = "") -> None:
        task = self._shell(run)
        self.add(title, run.hosts, task, phase, advice=advice, may_fail=run.may_fail)

    def _shell(self, run: Run) -> dict[str, Any]:
        words = join(["wait", str(self._wait), ",", *run.words])
        return {
            "ansible.builtin.shell": {
                "cmd": "{{ hacfg_sh }} {{ hacfg_words }}",
                "stdin": "{{ hacfg_script }}",
            },
            "vars": {"hacfg_words": Text(words)},
            # A verb may wait twice, and as long again if it has to go back.
            "timeout": run.seconds + 4 * self._wait * len(run.verbs) + 60,
        }

    def add(
        self,
        title: str,
        hosts: Iterable[Member],
        task: Mapping[str, Any],
        phase: Phase = Phase.CHANGING,
        *,
        advice: str = "",
        may_fail: bool = False,
    ) -> None:
        """A host that cannot be reached is dropped. If it is a server, the run stops as well."""
        if not (names := natural_order(map(name_of, hosts))):
            return
        self._tasks.append(_guarded(title, names, task, f"not hacfg_stopped and {_TAKES_PART}"))
        if phase is Phase.CHECKING:
            self._tasks[-1] |= {"check_mode": False, "changed_when": False}
        stops = "hacfg_lost | map('first') | select('in', hacfg_needed) | list"
        stops += "" if may_fail else " or hacfg_failed"
        outcome = {
            "hacfg_problems": "{{ hacfg_problems | combine(dict(hacfg_lost + hacfg_failed)) }}",
            "hacfg_stopped": f"{{{{ '{phase}' if {stops} else '' }}}}",
            "hacfg_advice": Text(advice),
        }
        variables = {
            "hacfg_on": _as_text(names),
            "hacfg_needed": [name for name in names if name in self._servers],
            "hacfg_lost": f"{{{{ {_RESULTS} | selectattr('1', 'unreachable') | list }}}}",
            "hacfg_failed": f"{{{{ {_RESULTS} | rejectattr('1', 'unreachable')"
            " | selectattr('1', 'failed') | list }}",
        }
        note = _once("Note how it went", outcome) | {"vars": variables, "when": "not hacfg_stopped"}
        self._tasks.append(note)

    def show_output(self, title: str) -> None:
        """Of the last task, where it has more to say than a last line."""
        lines = f"hacfg_done.{_FINDINGS}"
        shown = {"ansible.builtin.debug": {"msg": f"{{{{ {lines} }}}}"}}
        self._tasks.append(
            {"name": title, **shown, "when": f"not hacfg_stopped and {lines} | length > 1"}
        )

    def would(self, title: str, hosts: Iterable[Member]) -> None:
        """Counts as a change, in check mode."""
        self._tasks.append(
            {
                "name": title,
                "ansible.builtin.debug": {"msg": "a real run would change this host"},
                "vars": {"hacfg_on": _as_text(map(name_of, hosts))},
                "when": "inventory_hostname in hacfg_on.split()",
                "changed_when": True,
            }
        )

    def recover(self, run: Run) -> None:
        when = (
            f"hacfg_stopped == '{Phase.CHANGING}' and inventory_hostname in hacfg_on.split()"
            " and hacfg_problems.get(inventory_hostname, {}) is not unreachable"
        )
        names = natural_order(map(name_of, run.hosts))
        self._tasks.append(_guarded("Go back", names, self._shell(run), when))

    def as_yaml(self, failures: Mapping[str, Sequence[str]]) -> str:
        """`failures` has the hosts that fail the run whatever happens, and what to say of each."""
        own = {"hacfg_problem": "{{ hacfg_problems[inventory_hostname] }}", "hacfg_end": _ENDINGS}
        tasks = [*self._tasks, _failure("Say what failed", _WHAT_FAILED, "hacfg_problems", own)]
        if failures:
            lines = {"hacfg_of": {host: list(map(Text, each)) for host, each in failures.items()}}
            message = "{{ hacfg_of[inventory_hostname] }}"
            tasks.append(_failure("Say what is wrong", message, "hacfg_of", lines))
        return yaml.dump([{"block": tasks, "tags": ["always"]}], Dumper=_Dumper, sort_keys=False)


def _as_text(names: Iterable[str]) -> str:
    """Ansible would template each item of a list again for each host."""
    return Text(" ".join(names))


def _once(title: str, facts: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": title, "ansible.builtin.set_fact": facts, "run_once": True}


def _guarded(title: str, names: list[str], task: Mapping[str, Any], when: str) -> dict[str, Any]:
    return {
        "name": Text(title),
        **task,
        "vars": {**task.get("vars", {}), "hacfg_on": _as_text(names)},
        "when": when,
        "register": "hacfg_done",
        "ignore_errors": True,
        "ignore_unreachable": True,
    }


def _failure(title: str, message: str, hosts: str, variables: object) -> dict[str, Any]:
    return {
        "name": title,
        "ansible.builtin.debug": {"msg": message},
        "vars": variables,
        "when": f"inventory_hostname in {hosts}",
        "failed_when": True,
    }
