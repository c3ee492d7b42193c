"""What can be recovered about an earlier build when its manifest is damaged or gone."""

import re

from hacfg.native.render import BANNER


def has_banner(content: bytes) -> bool:
    return BANNER.encode() in content[:200]


def digests_in(damaged: bytes) -> set[str]:
    """A merge conflict keeps those of both sides."""
    return {found.decode() for found in re.findall(rb'"([0-9a-f]{64})"', damaged)}


def sites_in(damaged: bytes) -> set[str]:
    names = re.findall(rb'^site = "(.*)"', damaged, re.MULTILINE)
    return {name.decode(errors="replace") for name in names}


def folders_in(git_attributes: bytes) -> set[str]:
    """The tree's .gitattributes names each folder too."""
    names = re.findall(rb"^/(\w[^/\0\n]{0,254})/\*\* -text$", git_attributes, re.MULTILINE)
    return {name.decode(errors="replace") for name in names if has_banner(git_attributes)}
