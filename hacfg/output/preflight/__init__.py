"""preflight.sh: checks on a host what the tree assumes about it.

The checks are the functions in `sh/`. The Python only chooses which to call, and with what.
"""

from collections.abc import Mapping, Sequence

from hacfg.deployment import Deployment
from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.output.layout import PREFLIGHT
from hacfg.output.preflight.kinds import host_kinds
from hacfg.output.preflight.script import write_script


def can_check(site: Site, folder: Folder) -> bool:
    """False if all of the folder's hosts run Windows."""
    return not all(facts.system.is_windows for facts in site.facts_of(folder.host_set))


def files(
    site: Site, folders: Sequence[Folder], installed: Mapping[str, bytes], deployment: Deployment
) -> dict[str, bytes]:
    """The script by its path in the tree, unless no host can run it."""
    if not any(can_check(site, folder) for folder in folders):
        return {}
    kinds = host_kinds(site, folders, installed, deployment)
    return {PREFLIGHT: write_script(site, kinds).encode()}
