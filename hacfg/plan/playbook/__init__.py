"""hacfg's side of the playbook, which calls it twice: to learn what to look for, and to plan."""

import json
from collections.abc import Iterator
from shlex import join

from hacfg.diagnostics.render import printable
from hacfg.model.hostset import name_of
from hacfg.plan.playbook.cluster import Cluster
from hacfg.plan.playbook.look import looking_verbs
from hacfg.plan.playbook.request import Request
from hacfg.plan.playbook.run import PlaybookRun
from hacfg.plan.playbook.tree import Tree
from hacfg.plan.rollout.script import write_script
from hacfg.plan.rollout.servers import all_servers
from hacfg.plan.rollout.steps import words_of


def answer(request: Request) -> Iterator[str]:
    """The lines to print. Raises ErrorWithHelp if the run must stop."""
    tree = Tree.read(request.tree)
    if request.answers:
        yield from map(printable, PlaybookRun(Cluster.of(request, tree)).lines())
    else:
        write_script(request.scratch)
        yield json.dumps(_what_to_look_for(request, tree))


def _what_to_look_for(request: Request, tree: Tree) -> dict[str, object]:
    state, manifest = tree.state, tree.manifest
    for name in set(request.folders.values()):
        tree.folder(name)
    # Whether a server would be left behind shows only on that server.
    is_rollout = not (request.only_copies or request.tags.isdisjoint(("install", "activate")))
    leading = all_servers(state) if is_rollout else set()
    known = {*request.folders, *request.options.leave_behind, *state.on_windows}
    return {
        "folders": {
            n: join(words_of(looking_verbs(manifest, f))) for n, f in manifest.folders.items()
        },
        "servers": sorted(map(name_of, leading - known)),
    }
