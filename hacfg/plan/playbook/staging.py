"""The archive that takes a host's files to /var/lib/hacfg. It holds no secret."""

import io
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from shlex import join

from hacfg.output.layout import PREFLIGHT
from hacfg.output.manifest import digest
from hacfg.plan.playbook.host import Host
from hacfg.plan.rollout.parts import part_of
from hacfg.plan.rollout.steps import STATE_FOLDER

STAGED = f"{STATE_FOLDER}/staged"


def preflight_arguments(host: Host, skip: Sequence[str], *, is_staged: bool) -> list[str]:
    """All but the host's name."""
    arguments = [f"--folder={host.listed.name}", *(f"--skip={group}" for group in skip)]
    if is_staged:
        arguments += [f"--staged={STAGED}", *(f"--removed={path}" for path in host.retired)]
    return arguments


def write_archive(host: Host, scratch: Path, skip: Sequence[str], *, is_activated: bool) -> Path:
    """Hosts that get the same share one."""
    tree, folder = host.tree, host.folder
    # For after an upgrade, when the other scheduler's may be yet to come.
    arguments = preflight_arguments(host, [*skip, "software"], is_staged=True)
    check = join(["sh", f"{STAGED}.preflight", *arguments])
    own = {
        "staged.list": "".join("\t".join(row) + "\n" for row in _rows(host)).encode(),
        "staged.check": f'exec {check} "$@"\n'.encode(),
        "installed.json": host.record_meanwhile.as_json(),
        "installed.next": host.record(is_activated=is_activated).as_json(),
    }
    path = scratch / digest(b"\0".join(own.values())) / "staged.tar"
    if not path.exists():
        path.parent.mkdir()
        files = {f"staged{file.path}": tree.content(host.listed, file) for file in folder.files}
        with tarfile.open(path, "w") as archive:
            for name, content in {
                **own,
                **files,
                "staged.preflight": tree.files[PREFLIGHT],
            }.items():
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(content), 0o600
                archive.addfile(member, io.BytesIO(content))
    return path


def _rows(host: Host) -> Iterator[tuple[str, ...]]:
    folder, known = host.folder, host.seen.record.checksums
    for user in host.tree.manifest.users if host.has_owners else ():
        yield "account", user.name, str(user.uid), str(user.gid)
    for directory in folder.directories:
        yield "folder", directory.owner, f"{directory.mode:04o}", directory.path
    for secret in folder.secrets:
        yield (
            "file",
            part_of(secret.path, secret.kind),
            secret.owner,
            f"{secret.mode:04o}",
            "-",
            secret.path,
        )
    for file in folder.files:
        yield (
            "file",
            part_of(file.path),
            file.owner,
            f"{file.mode:04o}",
            known.get(file.path, "-"),
            file.path,
        )
    for path in host.retired:
        yield "retired", part_of(path), known.get(path, "-"), path
