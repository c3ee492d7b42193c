"""The verbs that look at a host, and what they answer."""

import gzip
import json
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from attrs import Factory, frozen

from hacfg.output.listing import ListedFolder, Manifest
from hacfg.plan.playbook.request import Refusal
from hacfg.plan.rollout.steps import IN_IMAGE, STATE_FOLDER, Verb


def looking_verbs(manifest: Manifest, folder: ListedFolder) -> Iterator[Verb]:
    accounts = {each.owner for each in folder.contents} | {user.name for user in manifest.users}
    secrets = [secret.path for secret in folder.secrets]
    yield from [IN_IMAGE] if folder.image else []
    yield from (("see-account", name) for name in sorted(accounts))
    yield from (("see-storage", each.path) for each in folder.storage)
    yield from (("see-folder", each.path) for each in folder.directories)
    yield from (("see-file", each.path, each.sha256) for each in folder.files)
    yield from (("see-secret", path) for path in secrets)
    yield ("see-rest", *(each.path for each in folder.files), *secrets)
    yield ("see-unfinished", *secrets)
    yield ("see-services",)


@frozen
class OnDisk:
    uid: int
    mode: int
    checksum: str


@frozen(kw_only=True)
class Record:
    """installed.json: what the runs so far have put on a host."""

    files: tuple[str, ...] = ()
    checksums: Mapping[str, str] = Factory(dict)
    secrets: tuple[str, ...] = ()
    retired_secrets: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
    fetches: str = ""

    @classmethod
    def of(cls, folder: ListedFolder, fetches: str) -> Self:
        """What a finished run leaves."""
        return cls(
            files=folder.local_paths,
            checksums={file.path: file.sha256 for file in folder.files},
            secrets=tuple(secret.path for secret in folder.secrets),
            services=folder.services,
            fetches=fetches,
        )

    @classmethod
    def parse(cls, text: bytes) -> Self:
        given = json.loads(text)
        return cls(
            files=tuple(each["path"] for each in given["files"]),
            checksums=given.get("checksums", {}),
            secrets=tuple(given["secrets"]),
            retired_secrets=tuple(given.get("retired_secrets", ())),
            services=tuple(given["services"]),
            fetches=given["fetches"],
        )

    def as_json(self) -> bytes:
        fields: dict[str, Any] = {
            "files": [{"path": path} for path in self.files],
            "checksums": dict(self.checksums),
            "secrets": self.secrets,
            "retired_secrets": self.retired_secrets,
            "services": self.services,
            "fetches": self.fetches,
        }
        return json.dumps(fields, sort_keys=True, ensure_ascii=False).encode()


@frozen(kw_only=True, eq=False)
class Seen:
    """One host, as it is."""

    files: Mapping[str, OnDisk]
    secrets: Mapping[str, OnDisk]
    folders: Mapping[str, OnDisk]
    texts: Mapping[str, bytes]  # by checksum, those that the tree lacks
    before: Mapping[str, str | None]  # what the daemons last read, where a file has changed since
    accounts: Mapping[str, int]
    record: Record
    exists: Sequence[str]  # of the record's paths
    unmounted: Sequence[str]
    running: Sequence[str]
    due: Sequence[str]
    is_unfinished: bool  # a rollout has left a daemon stopped or a node drained
    has_staged_files: bool
    has_systemd: bool
    leads: bool  # its slurmctld is in control
    has_condor_daemons: bool  # besides the master, which a package starts

    @classmethod
    def parse(cls, host: str, output: str) -> Self:
        rows: dict[str, list[list[str]]] = defaultdict(list)
        for kind, *fields in (line.split("\t") for line in output.split("\n")):
            rows[kind].append(fields)

        def on_disk(kind: str) -> dict[str, OnDisk]:
            return {p: OnDisk(int(uid), int(mode, 8), sha) for uid, mode, sha, p in rows[kind]}

        def names(kind: str) -> list[str]:
            return [name for (name,) in rows[kind]]

        try:
            record = next((Record.parse(b64decode(text)) for text in names("record")), Record())
        except (ValueError, KeyError, TypeError):
            message = f"{STATE_FOLDER}/installed.json is damaged on {host}"
            raise Refusal(message, "delete it; files that the site has dropped then stay") from None
        return cls(
            files=on_disk("file"),
            secrets=on_disk("secret"),
            folders=on_disk("folder"),
            texts={sha: gzip.decompress(b64decode(text)) for sha, text in rows["text"]},
            before={path: None if sha == "-" else sha for sha, path in rows["before"]},
            accounts={name: int(uid) for name, uid in rows["account"]},
            record=record,
            exists=names("exists"),
            unmounted=names("unmounted"),
            running=names("running"),
            due=names("due"),
            is_unfinished=bool(rows["unfinished"]),
            has_staged_files=bool(rows["staged"]),
            has_systemd=bool(rows["systemd"]),
            leads=bool(rows["leads"]),
            has_condor_daemons=bool(rows["works"]),
        )

    def as_read(self, path: str) -> str | None:
        """The checksum of a file or secret, as the daemons last read it."""
        found = self.files.get(path) or self.secrets.get(path)
        return self.before.get(path, found.checksum if found else None)
