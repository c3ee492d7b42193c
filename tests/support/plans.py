"""The changes between two sites, with no repository and no rollout."""

from functools import lru_cache

from hacfg.compiler import compile_source, passes
from hacfg.diagnostics import Source
from hacfg.output.listing import read_manifest
from hacfg.plan import compare, dangers
from hacfg.plan.change import merged
from hacfg.plan.state import State


@lru_cache(maxsize=8)
def _compiled(site):
    return compile_source(Source("site.hac", site))


def state_of(site, edits=None):
    """As the playbook has it, from the tree alone. None if the site gives no tree.

    `edits` gives other texts to files, by their names.
    """
    if not (tree := _compiled(site).tree):
        return None
    files = dict(tree.files)
    for name, text in (edits or {}).items():
        paths = [path for path in files if path.endswith(f"/{name}")]
        assert paths, name
        files |= dict.fromkeys(paths, text.encode())
    return State.of_tree(read_manifest(tree.manifest), files)


def changes_of(old, new):
    return dangers.marked(merged(compare.changes(old, new)), old, new)


def changes_between(before, after):
    """The states of two sites that have no error, and the changes."""
    for findings in (_compiled(site).findings for site in (before, after)):
        assert passes(findings), [each.message for each in findings]
    old, new = state_of(before), state_of(after)
    return old, new, changes_of(old, new)
