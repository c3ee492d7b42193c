"""One run of the playbook: what it says, and the tasks that it then includes."""

from collections.abc import Iterable, Iterator, Sequence
from shlex import join

from hacfg.model.runs import grouped_by
from hacfg.plan.playbook import refusals, report
from hacfg.plan.playbook.cluster import Cluster
from hacfg.plan.playbook.host import Host
from hacfg.plan.playbook.request import Refusal
from hacfg.plan.playbook.staging import STAGED, preflight_arguments, write_archive
from hacfg.plan.playbook.tasks import Phase, Tasks, Text
from hacfg.plan.rollout import rollout
from hacfg.plan.rollout.servers import all_servers
from hacfg.plan.rollout.steps import KEEP, STATE_FOLDER, Rollout, Run, Step, Verb

_OWN = "hacfg_of[inventory_hostname]"
_COPY_SECONDS = 600


class PlaybookRun:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._request = cluster, cluster.request
        request, state = self._request, cluster.tree.state
        self._tags, self._options = request.tags, request.options
        self._has_daemons = any(host.seen.has_systemd for host in cluster.hosts)
        self._activates = "activate" in self._tags and self._has_daemons
        self._installs = not self._tags.isdisjoint(("install", "activate"))
        self._tasks = Tasks(all_servers(state) | state.running("slurmdbd"), self._options.wait)

    def lines(self) -> Iterator[str]:
        """Writes steps.yml, and says what it does. Raises Refusal or Unsafe, after saying why."""
        cluster = self._cluster
        failures: dict[str, Sequence[str]] = {
            name: [cluster.why_unreachable(name), report.NOT_REACHED] for name in cluster.missing
        }
        if "drift" in self._tags:
            failures |= (drift := report.drift(cluster))
            yield from report.of_drift(cluster, drift)
        elif self._installs:
            yield from self._roll_out()
            if self._activates and not self._request.check:
                due = (host.name for host in cluster.hosts if host.name in cluster.work.reimaged)
                failures |= dict.fromkeys(due, (report.NOT_REBOOTED,))
        else:
            staged = cluster.installed if "stage" in self._tags else []
            _refuse(refusals.of_staging(cluster) if staged else ())
            self._stage(staged)
            yield "The files are only staged." if staged else "The hosts are only checked."
        (self._request.scratch / "steps.yml").write_text(self._tasks.as_yaml(failures))

    def _roll_out(self) -> Iterator[str]:
        cluster, steps = self._cluster, None
        _refuse(refusals.of_staging(cluster))
        if "install" not in self._tags:
            _refuse(refusals.of_activating_alone(cluster))
        yield from report.of_changes(cluster, with_meaning=self._has_daemons)
        if self._has_daemons:
            steps = rollout(cluster.work)
            _refuse(() if self._activates else refusals.of_installing_alone(cluster, steps))
            _refuse(refusals.of_rollout(cluster, steps))
        taken = steps if self._activates else None
        acting = taken.hosts if taken else frozenset()
        staged = [h for h in cluster.installed if h.name in acting or self._is_behind(h)]
        yield from report.of_steps(cluster, taken, bool(staged))
        yield from report.of_images(cluster, steps)
        self._take(taken.checks if taken else (), Phase.CHECKING)
        self._stage(staged)
        if self._request.check:
            self._tasks.would("Say which hosts would change", (host.name for host in staged))
            return
        self._take([*taken.emptying, *taken.changing] if taken else (), Phase.CHANGING)
        self._finish(staged)
        for run in self._recovery(taken):
            self._tasks.recover(run)

    def _is_behind(self, host: Host) -> bool:
        seen = host.seen
        is_pending = self._activates and bool(seen.before or seen.is_unfinished)
        record = host.record(is_activated=self._activates and seen.has_systemd)
        return (
            not host.is_up_to_date or is_pending or seen.has_staged_files or record != seen.record
        )

    def _take(self, steps: Sequence[Step], phase: Phase) -> None:
        for each in steps:
            advice = each.note if phase is Phase.CHECKING else ""
            for run in (command for command in each.commands if isinstance(command, Run)):
                self._tasks.run(each.title, run, phase, advice)

    def _stage(self, hosts: Sequence[Host]) -> None:
        """Then checks all hosts, before any installs a file."""
        request, skip = self._request, self._options.skip
        is_dry = request.check
        if not is_dry:
            self._send(hosts)
        is_checked = "preflight" in self._tags or "stage" in self._tags
        if not is_checked or request.only_copies:
            return
        # Before an upgrade, the packages are yet to come.
        skip = skip if "preflight" in self._tags else [*skip, "software"]
        staged = set() if is_dry else set(hosts)
        checked = [h for h in self._cluster.hosts if not is_dry or h.is_up_to_date or not hosts]
        if self._tags != {"preflight"}:  # an old image is reported, and holds up no other host
            checked = [host for host in checked if host.is_up_to_date or not host.listed.image]
        arguments = {
            host.name: Text(
                join([*preflight_arguments(host, skip, is_staged=host in staged), host.name])
            )
            for host in checked
        }
        script = "{{ lookup('ansible.builtin.file', playbook_dir ~ '/preflight.sh') }}"
        task = {
            "ansible.builtin.shell": {"cmd": f"sh -s -- {{{{ {_OWN} }}}}", "stdin": script},
            "vars": {"hacfg_of": arguments},
            "timeout": _COPY_SECONDS,
            "check_mode": False,
            "changed_when": False,
        }
        # What `--tags install` has left open must not stay, if it fails now.
        is_open = self._installs and any(host.seen.before for host in self._cluster.hosts)
        phase = Phase.CHANGING if is_open and not is_dry else Phase.CHECKING
        self._tasks.add("Run preflight.sh", arguments, task, phase)
        self._tasks.show_output("Show preflight's warnings")

    def _send(self, hosts: Sequence[Host]) -> None:
        scratch, skip = self._request.scratch, self._options.skip
        archives = {
            host.name: Text(
                write_archive(
                    host, scratch, skip, is_activated=self._activates and host.seen.has_systemd
                )
            )
            for host in hosts
        }
        copy = {
            "src": f"{{{{ {_OWN} }}}}",
            "dest": f"{{{{ hacfg_prefix }}}}{STATE_FOLDER}/",
            "mode": "0600",
        }
        task = {"ansible.builtin.copy": copy, "diff": False, "timeout": _COPY_SECONDS}
        self._tasks.add("Send the files", archives, task | {"vars": {"hacfg_of": archives}})
        unpack = {
            "cmd": "{{ hacfg_sh }} stage {{ inventory_hostname | quote }}",
            "stdin": "{{ hacfg_script }}",
        }
        self._tasks.add(
            "Stage them", archives, {"ansible.builtin.shell": unpack, "timeout": _COPY_SECONDS}
        )
        wanted = [(secret, host) for host in hosts for secret in host.new_secrets]
        for secret, pairs in grouped_by(wanted, lambda pair: pair[0]).items():
            first = pairs[0][1]
            copy = {
                "src": Text(first.keys.file(secret)),
                "dest": "{{ hacfg_prefix }}{{ hacfg_path }}",
                "mode": f"{secret.mode:04o}",
            } | ({"owner": Text(secret.owner)} if first.has_owners else {})
            task = {
                "ansible.builtin.copy": copy,
                "vars": {"hacfg_path": Text(STAGED + secret.path)},
                "diff": False,
                "no_log": True,
                "timeout": _COPY_SECONDS,
            }
            self._tasks.add(
                f"Stage the secret {secret.path}", (host.name for _, host in pairs), task
            )

    def _finish(self, hosts: Sequence[Host]) -> None:
        def verbs(host: Host) -> tuple[Verb, ...]:
            # What `--tags install` installs stays open, so that a later run knows what is due.
            is_open = host.seen.has_systemd and not self._activates
            reopen = [("reopen",)] if host.seen.is_unfinished and self._activates else []
            finish = ("finish", str(self._options.backups))
            return ("install", "all"), *([] if is_open else [KEEP]), *reopen, finish

        for alike, those in grouped_by(hosts, verbs).items():
            run = Run(frozenset(host.name for host in those), alike, may_fail=True)
            self._tasks.run("Install what is left, and record it", run)

    def _recovery(self, taken: Rollout | None) -> Iterator[Run]:
        runs = taken.recovery if taken else ()
        pending = {host.name for host in self._cluster.hosts if host.seen.before}
        if others := frozenset(pending).difference(*(run.hosts for run in runs)):
            yield Run(others, (("undo",),))
        yield from runs


def _refuse(found: Iterable[Refusal]) -> None:
    for refusal in found:
        raise refusal
