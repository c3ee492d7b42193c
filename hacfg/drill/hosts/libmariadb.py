"""With some builds of libmariadb3 in Debian 13 and 14, slurmdbd dies on its first query.

Debian 12's library talks to the same server. The bug is recognised by slurmdbd's error and not
by a version, since a later build may or may not have it.
"""

import re
from pathlib import Path

from hacfg.drill.hosts.machine import Machine
from hacfg.drill.hosts.rootfs import cached, installed, run_online

_LIBRARY = "libmariadb.so.3"
# The root's own apt does it, from the root's mirror, so the package's signature is checked.
_DOWNLOAD = f"""
mkdir "$2" "$2/scratch" && mount -t tmpfs scratch "$2/scratch"
cd "$1" && mkdir "$2/scratch/lower" && mount --no-canonicalize --bind . "$2/scratch/lower"
cd "$2/scratch" && mkdir upper work root
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay root
mount --bind /dev root/dev
rm -f root/etc/resolv.conf && cat /etc/resolv.conf >root/etc/resolv.conf
chroot root sh -ec '
    mirror=$(cat /etc/apt/sources.list /etc/apt/sources.list.d/* | grep -om1 "[a-z]*://[^ ]*")
    rm -f /etc/apt/sources.list.d/*
    echo "deb $mirror bookworm main" >/etc/apt/sources.list
    cd /tmp && apt-get update && apt-get download libmariadb3/bookworm
    dpkg-deb --extract libmariadb3_*.deb package
    cp package/usr/lib/*/{_LIBRARY} .'
cp root/tmp/{_LIBRARY} "$2"
"""


def killed_slurmdbd(slurmdbd_log: str) -> bool:
    return bool(re.search(r"\b5027\b.*allowed number of columns", slurmdbd_log))


def may_kill_slurmdbd(root: Path) -> bool:
    """Whether the root has the series of the library in which some builds do."""
    release = installed(root).get("libmariadb3")
    return bool(release and release.series == (11, 8))


def replace(machine: Machine) -> None:
    def download(folder: Path) -> None:
        arguments = [str(machine.namespaces.root), str(folder)]
        run_online("download Debian 12's libmariadb3", _DOWNLOAD, arguments)
        (folder / "scratch").rmdir()

    library = (cached("libmariadb3-debian12", download) / _LIBRARY).read_bytes()
    machine.run("sh", "-ec", f'cat >"$(echo /usr/lib/*/{_LIBRARY})"', feed=library)
