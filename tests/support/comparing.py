"""Compares sites and trees in memory, with no rollout."""

from hacfg.compiler import compile_source
from hacfg.diagnostics import Source
from hacfg.diagnostics.render import as_text
from hacfg.model.hostlist import compact
from hacfg.model.hostset import name_of
from hacfg.native.effect import Action
from hacfg.output.listing import read_manifest
from hacfg.plan import compare
from hacfg.plan.change import merged
from hacfg.plan.state import State


def tree_of(text, name="site.hac"):
    """The manifest and the files of a site. Files that it ships are looked for beside `name`."""
    compiled = compile_source(Source(str(name), text))
    assert compiled.tree, "\n\n".join(map(as_text, compiled.findings))
    return read_manifest(compiled.tree.manifest), dict(compiled.tree.files)


def state_of(text, name="site.hac"):
    """As the playbook has it: without the site."""
    return State.of_tree(*tree_of(text, name))


class Compared:
    def __init__(self, old, new):
        old, new = (state_of(each) if isinstance(each, str) else each for each in (old, new))
        self.changes = merged(compare.changes(old, new))
        self.reworded = compare.reworded(old, new, self.changes)

    @property
    def hosts(self):
        """By the name of each change."""
        return {change.name: host_list(change.hosts) for change in self.changes}

    def change(self, name):
        (found,) = (change for change in self.changes if change.name == name)
        return found

    def restarts(self, name):
        """Each as `ACTION DAEMON HOSTS`."""
        needs = (need for need in self.change(name).needs if need.action >= Action.RESTART)
        return {
            f"{n.action.name.lower()} {n.part or n.service} {host_list(n.hosts)}" for n in needs
        }


def host_list(hosts):
    return compact(map(name_of, hosts))
