"""What other tools need to roll a tree out: Ansible's inventory and playbook, and clush's groups.

The playbook is the same for every site. hacfg plans its steps when it runs.
"""

from collections.abc import Sequence
from pathlib import Path

from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output.layout import CLUSTERSHELL, INVENTORY, PLAYBOOK
from hacfg.output.rollout.dumper import as_yaml
from hacfg.output.rollout.groups import Groups
from hacfg.output.rollout.inventory import inventory
from hacfg.output.rollout.ranges import for_clustershell

_HEADER = f"# {BANNER}. Do not edit.\n"


def rollout_files(site: Site, folders: Sequence[Folder]) -> dict[str, bytes]:
    groups = Groups.of(site, folders)
    left_out = f"# Windows hosts are left out: {groups.left_out}.\n" if groups.left_out else ""
    return {
        INVENTORY: (_HEADER + left_out + inventory(groups)).encode(),
        PLAYBOOK: playbook(),
        CLUSTERSHELL: (_HEADER + left_out + _clustershell_groups(site, groups)).encode(),
    }


def playbook() -> bytes:
    return _HEADER.encode() + Path(__file__).with_name(PLAYBOOK).read_bytes()


def _clustershell_groups(site: Site, groups: Groups) -> str:
    """A file for its groups.d, with one source that is named after the site."""
    members = {
        role.name: [*(folder.host_set for folder in role.folders.values()), role.idle]
        for role in groups.roles
    }
    folders = groups.folders.values()
    for service, name in groups.services.items():
        members[name] = [each.host_set for each in folders if service in each.bundle.services]
    node_sets = {
        name: for_clustershell(pattern for hosts in parts for pattern in hosts.patterns)
        for name, parts in members.items()
    }
    return as_yaml({site.name: {name: nodes for name, nodes in node_sets.items() if nodes}})
