"""What other tools need to roll a tree out: Ansible's inventory and playbook, and clush's groups.

The playbook is the same for every site. All that it knows of one is in the inventory.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output.rollout.clustershell import groups_file
from hacfg.output.rollout.groups import Groups
from hacfg.output.rollout.inventory import inventory

NAMES = INVENTORY, PLAYBOOK, CLUSTERSHELL = "inventory.yml", "playbook.yml", "clustershell.yaml"


def rollout_files(
    site: Site, folders: Sequence[Folder], files: Mapping[str, bytes]
) -> dict[str, bytes]:
    groups = Groups.of(site, folders)
    left_out = f"# Windows hosts are left out: {groups.left_out}.\n" if groups.left_out else ""
    texts = {
        INVENTORY: left_out + inventory(site, groups, files),
        PLAYBOOK: Path(__file__).with_name(PLAYBOOK).read_text(encoding="utf-8"),
        CLUSTERSHELL: left_out + groups_file(site, groups),
    }
    return {name: f"# {BANNER}. Do not edit.\n{text}".encode() for name, text in texts.items()}
