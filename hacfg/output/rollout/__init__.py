"""What other tools need to roll a tree out: Ansible's inventory and playbook, and clush's groups.

The playbook is the same for every site. It takes the rest from the inventory and the manifest.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hacfg.deployment import Deployment
from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output.layout import CLUSTERSHELL, INVENTORY, PLAYBOOK
from hacfg.output.rollout.dumper import as_yaml
from hacfg.output.rollout.groups import Groups
from hacfg.output.rollout.inventory import inventory
from hacfg.output.rollout.ranges import for_clustershell
from hacfg.output.rollout.variables import Variables


def rollout_files(
    site: Site, folders: Sequence[Folder], files: Mapping[str, bytes], deployment: Deployment
) -> dict[str, bytes]:
    groups = Groups.of(site, folders)
    left_out = f"# Windows hosts are left out: {groups.left_out}.\n" if groups.left_out else ""
    texts = {
        INVENTORY: left_out + inventory(site, groups, Variables(site, deployment, groups, files)),
        PLAYBOOK: Path(__file__).with_name(PLAYBOOK).read_text(encoding="utf-8"),
        CLUSTERSHELL: left_out + _clustershell_groups(site, groups),
    }
    return {name: f"# {BANNER}. Do not edit.\n{text}".encode() for name, text in texts.items()}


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
