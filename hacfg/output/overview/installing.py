"""The sections on what to install: the tree's folders, secrets and directories."""

from collections.abc import Iterator, Sequence

from hacfg.diagnostics import plural
from hacfg.model.site import Site
from hacfg.native import secrets
from hacfg.native.configuration import Directory, Folder, Secret
from hacfg.output import preflight
from hacfg.output.layout import PREFLIGHT
from hacfg.output.overview.markdown import code, codes, section, table

_CONTENT = {
    secrets.MUNGE_KEY: "munge's key",
    secrets.SLURM_KEY: "Slurm's key",
    secrets.JWT_KEY: "the key that signs tokens for slurmrestd",
    secrets.PASSWORD: "`StoragePass=` and the database's password",
    secrets.POOL_KEY: "the pool's signing key",
    secrets.TOKEN: "a token for {identity}",
    secrets.FOREIGN_TOKEN: "a token that the managers' site must issue",
    secrets.SITE_SECRET: "the site's own, which you put there",
}
_LONGEST_LIST = 12


def folders_section(site: Site, folders: Sequence[Folder]) -> Iterator[str]:
    rows = ((code(f.name), _hosts(f), ", ".join(f.bundle.services) or "none") for f in folders)
    return section(
        "Folders",
        "\n".join(_how_to_install(site, folders)),
        table(("folder", "hosts", "services, in starting order"), rows),
    )


def _how_to_install(site: Site, folders: Sequence[Folder]) -> Iterator[str]:
    checked = [preflight.can_check(site, folder) for folder in folders]
    if folders:
        yield "Each folder holds every file that its hosts need."
        yield "`manifest.toml` says where each file goes, with its owner and mode."
    if images := [folder.name for folder in folders if folder.bundle.is_image]:
        yield (
            f"The hosts of {_shortened(images, 'folder')} boot from an image, so the playbook "
            "installs nothing there. Build each such folder into its hosts' image, with its "
            "accounts and directories, and enable its services. Whoever can fetch an image can "
            "read it, so hand out the secrets at boot."
        )
    if any(checked):
        yield f"Then check each host: `ssh root@HOST sh -s < {PREFLIGHT}`."
    if not all(checked):
        yield f"Windows hosts cannot run `{PREFLIGHT}`: check those by hand."


def _hosts(folder: Folder) -> str:
    parts = [_shortened(folder.host_set.patterns, "range")] if folder.hosts else []
    parts += ["any host of this dynamic role"] if folder.dynamic else []
    return ", ".join(parts) + (" (from an image)" if folder.bundle.is_image else "")


def secrets_section(folders: Sequence[Folder]) -> Iterator[str]:
    rows = []
    for secret in sorted({each for folder in folders for each in folder.bundle.secrets}):
        content = _CONTENT[secret.kind].format(identity=code(secret.identity))
        content += ", copied from the site that runs slurmdbd" if secret.foreign else ""
        if secret.kind == secrets.FOREIGN_TOKEN and secret.file:
            content = "another pool's token: see [Flocking](#flocking)"
        rows.append([code(secrets.file_name(secret)), content, *_common_columns(secret, folders)])
    advice = "`hacfg keys SITE --dir DIR` keeps them under these names, outside version control."
    heads = ("file", "content", "install as", "owner", "mode", "folders")
    return section("Secrets to provide", advice if rows else "", table(heads, rows))


def directories_section(folders: Sequence[Folder]) -> Iterator[str]:
    directories = sorted({each for folder in folders for each in folder.bundle.directories})
    rows = (_common_columns(directory, folders) for directory in directories)
    return section("Directories to create", table(("path", "owner", "mode", "folders"), rows))


def _common_columns(thing: Secret | Directory, folders: Sequence[Folder]) -> list[str]:
    names = [f.name for f in folders if thing in f.bundle.secrets or thing in f.bundle.directories]
    who = "all" if len(names) == len(folders) > 2 else _shortened(names, "folder")
    return [code(thing.path), code(thing.owner), f"{thing.mode:04o}", who]


def _shortened(names: Sequence[str], noun: str) -> str:
    if len(names) <= _LONGEST_LIST:
        return codes(names)
    return f"{codes(names[:3])} and {plural(len(names) - 3, f'more {noun}')}: see `manifest.toml`"
