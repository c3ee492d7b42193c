"""What other tools need to roll a tree out: Ansible's inventory and playbook, and clush's groups.

The playbook is the same for every site. It takes the rest from the inventory and the manifest.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hacfg.deployment import Deployment
from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER

NAMES = INVENTORY, PLAYBOOK, CLUSTERSHELL = "inventory.yml", "playbook.yml", "clustershell.yaml"


def rollout_files(
    site: Site, folders: Sequence[Folder], files: Mapping[str, bytes], deployment: Deployment
) -> dict[str, bytes]:
    # PyYAML is slow to import, and most commands write no tree.
    from hacfg.output.rollout.clustershell import groups_file
    from hacfg.output.rollout.groups import Groups
    from hacfg.output.rollout.inventory import inventory
    from hacfg.output.rollout.variables import Variables

    groups = Groups.of(site, folders)
    left_out = f"# Windows hosts are left out: {groups.left_out}.\n" if groups.left_out else ""
    texts = {
        INVENTORY: left_out + inventory(site, groups, Variables(site, deployment, groups, files)),
        PLAYBOOK: Path(__file__).with_name(PLAYBOOK).read_text(encoding="utf-8"),
        CLUSTERSHELL: left_out + groups_file(site, groups),
    }
    return {name: f"# {BANNER}. Do not edit.\n{text}".encode() for name, text in texts.items()}
