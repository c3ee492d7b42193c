"""Getting secrets and files to the hosts, with the generated playbook."""

from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from hacfg.diagnostics import in_words
from hacfg.native.secrets import SITE_SECRET
from hacfg.plan.change import Kind, hosts_in
from hacfg.plan.rollout.shell import folded
from hacfg.plan.rollout.work import Step, Work, step
from hacfg.plan.state import State


def _secrets(state: State) -> set[tuple[str, str, str]]:
    listed = (each for side in state.groups for each in side.folder.secrets)
    return {(each.kind, each.identity, each.file) for each in listed}


class InstallSteps:
    def __init__(self, work: Work, source: Path, output: Path) -> None:
        self._work, self._source, self._output = work, source, output
        self._inventory = quote(str(output / "inventory.yml"))
        playbook = quote(str(output / "playbook.yml"))
        keys = ' -e hacfg_keys="$KEYS"' if _secrets(work.new) else ""
        self._playbook = f"ansible-playbook -i {self._inventory} {playbook}{keys}"
        # Preflight would rightly fail on hosts that are yet to be upgraded.
        self._checks_last = any(change.kind is Kind.SOFTWARE for change in work.changes)
        systems = (group.image.system for group in work.new.deployment.groups)
        self._has_playbook_hosts = not all(system and system.is_windows for system in systems)

    def make_secrets(self) -> Iterator[Step]:
        if added := _secrets(self._work.new) - _secrets(self._work.old):
            command = f'hacfg keys {quote(str(self._source))} --dir "$KEYS"'
            note = "If the cluster runs already, copy its keys to that folder first."
            if own := sorted(file for kind, _, file in added if kind == SITE_SECRET):
                note += f" Put {in_words(own)} there yourself."
            yield Step("Make the new secrets", [command], note)

    def install(self) -> Iterator[Step]:
        work = self._work
        # A first rollout replaces no key, since it may be that of a running cluster.
        if work.old.running("munge") and (fresh := folded(work.starting("munge"))):
            only = f'--limit "$(nodeset -e -S, {quote(fresh)})"'
            command = f"{self._playbook} --tags install {only} -e hacfg_replace_keys=true"
            note = "Their munge package may have made a key of its own."
            yield Step("Give the new hosts the cluster's keys", [command], note)
        windows = work.shell.on_windows(hosts_in(work.changes) & work.new.hosts.keys())
        yield from step(
            "Copy the files to the Windows hosts, which the playbook leaves out",
            work.shell.on(windows, f"install what {self._output / 'manifest.toml'} lists"),
        )
        if not self._has_playbook_hosts:
            return
        title, tags = "Install the files", "install"
        if not self._checks_last:
            title, tags = f"{title}, and check the hosts", f"{tags},preflight"
        yield Step(title, [f"{self._playbook} --tags {tags}"], "This touches no daemon.")

    def finish(self) -> Iterator[Step]:
        if not self._has_playbook_hosts:
            return
        if self._checks_last:
            yield Step("Check the hosts", [f"{self._playbook} --tags preflight"])
        forget = "-m file -a 'path=/var/lib/hacfg/due state=absent'"
        yield Step(
            "Tell the playbook that nothing is due",
            [f"ansible -i {self._inventory} all {forget}"],
            "Otherwise its next run would restart these daemons again.",
        )
