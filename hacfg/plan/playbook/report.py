"""What a run of the playbook says before it starts."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff

from hacfg.diagnostics.secrecy import masked
from hacfg.model.hostlist import compact
from hacfg.model.runs import grouped_by
from hacfg.plan.playbook.cluster import Cluster
from hacfg.plan.playbook.host import Host
from hacfg.plan.render import changes_as_text
from hacfg.plan.rollout.names import in_words
from hacfg.plan.rollout.steps import Rollout, Run
from hacfg.syntax.files import decode

NOT_REACHED = "This host was not reached. Run the playbook here before its daemons start."
NOT_REBOOTED = (
    "This host boots from an image, and needs files that the one it runs does not have. "
    "Rebuild that, drain the host and reboot it: `hacfg plan` prints the steps."
)


def of_changes(cluster: Cluster, *, with_meaning: bool) -> Iterator[str]:
    yield from changes_as_text(cluster.work.changes) if with_meaning else ()
    yield from _diffs(cluster) if cluster.request.diff else ()
    for paths, hosts in grouped_by(cluster.hosts, lambda h: tuple(h.retired_secrets)).items():
        for path in paths:  # it may be the only copy of a key
            yield (
                f"{path} is a secret that the site no longer gives {_names(hosts)}. "
                "Delete it once nothing needs it."
            )
    if windows := cluster.tree.state.on_windows:
        yield f"Install by hand on Windows: {in_words(windows)}."
    if off := cluster.unreachable.difference(cluster.missing):
        yield f"Left as they are: {compact(off)}."


def of_images(cluster: Cluster, rollout: Rollout | None) -> Iterator[str]:
    """No run changes those hosts, so none may pass over them in silence."""
    seen = [host for host in cluster.hosts if host.listed.image]
    due = cluster.work.reimaged if rollout else frozenset()
    if rollout and rollout.images:
        yield from ("", "Left to do, for the hosts that boot from an image")
        yield from (f"     {step.title}" for step in rollout.images)
    if stale := [host for host in seen if not host.is_up_to_date and host.name not in due]:
        yield f"Not as the tree has them, until they boot a rebuilt image: {_names(stale)}."
    if unseen := cluster.tree.state.images.difference(host.name for host in seen):
        yield f"Left alone and not checked, as they boot from an image: {in_words(unseen)}."


def of_steps(cluster: Cluster, rollout: Rollout | None, installs: bool) -> Iterator[str]:
    steps = rollout.steps if rollout else []
    yield from ("", "Steps") if steps else ()
    for number, step in enumerate(steps, start=1):
        yield f"{number:3}. {step.title}"
        runs = (command for command in step.commands if isinstance(command, Run))
        yield from (f"       {in_words(run.hosts)}: {' '.join(run.words)}" for run in runs)
    if not steps:
        is_behind = installs or not all(host.is_up_to_date for host in cluster.hosts)
        yield (
            "No daemon is told anything." if is_behind else "The hosts that answer are up to date."
        )


def _diffs(cluster: Cluster) -> Iterator[str]:
    def changed(host: Host) -> tuple[tuple[str, bytes, bytes], ...]:
        seen = host.seen
        new = {file.path: cluster.tree.content(host.listed, file) for file in host.folder.files}
        texts = (
            (path, seen.texts.get(it.checksum, text) if (it := seen.files.get(path)) else b"", text)
            for path, text in (new | dict.fromkeys(host.retired, b"")).items()
        )
        return tuple(each for each in texts if each[1] != each[2])

    for files, hosts in grouped_by(cluster.hosts, changed).items():
        for path, *texts in files:
            old, new = (masked(decode(path, text).text).splitlines() for text in texts)
            yield from (
                "",
                *unified_diff(old, new, f"{path} on {_names(hosts)}", path, lineterm=""),
            )


def drift(cluster: Cluster) -> dict[str, Sequence[str]]:
    """For each host that differs from the tree, how."""
    found = {host.name: tuple(_drift(host)) for host in cluster.hosts}
    return {name: lines for name, lines in found.items() if lines}


def _drift(host: Host) -> Iterator[str]:
    seen, wanted = host.seen, host.listed.services
    yield from (f"{path} is not mounted" for path in host.unmounted)
    yield from host.differences()
    yield from (f"{path} is installed, but no daemon was told" for path in seen.before)
    yield from (f"{name} is due" for name in seen.due)
    if seen.has_systemd:
        yield from (f"{unit} is not running" for unit in wanted if unit not in seen.running)
        yield from (f"{unit} is still running" for unit in host.services if unit not in wanted)
    is_stale = host.tree.fetched_by(host.listed) != seen.record.fetches
    if "slurmd" in host.services and is_stale and not host.listed.image:
        yield "slurmd was not told of the files that it fetches"
    if seen.is_unfinished:
        yield "a rollout was cut short"


def of_drift(cluster: Cluster, found: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for lines, hosts in grouped_by(found, lambda name: tuple(found[name])).items():
        yield from (f"{compact(hosts)}:", *(f"  {line}" for line in lines))
    yield from _diffs(cluster) if cluster.request.diff else ()
    if same := [host.name for host in cluster.hosts if host.name not in found]:
        yield f"As the tree has them: {compact(same)}."
    if cluster.unreachable:
        yield f"Not reached: {compact(cluster.unreachable)}."
    if not cluster.request.keys:
        yield "The content of secrets was not compared: that takes -e hacfg_keys=DIR."


def _names(hosts: Sequence[Host]) -> str:
    return compact(host.name for host in hosts)
