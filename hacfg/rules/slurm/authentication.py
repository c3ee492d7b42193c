"""How Slurm authenticates, and the secrets that its files name or hold."""

import os
import posixpath
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.daemons import clusters, uses_slurmdbd
from hacfg.diagnostics import Label
from hacfg.diagnostics.secrecy import holds_secret
from hacfg.native.git import would_commit
from hacfg.rules.registry import Findings, error, rule, slurm_rule, warning
from hacfg.rules.reporting import by_release, graded
from hacfg.slurm.config import Config, File, Value


def _in_both_files(config: Config, key: str) -> Iterator[tuple[File, Value]]:
    for file in filter(None, (config.slurm, config.slurmdbd)):
        if value := file.get(key):
            yield file, value


def _without_prefix(plugin: str | None) -> str:
    return (plugin or "").rpartition("/")[2]


@slurm_rule
def slurm_auth_none(config: Config) -> Findings:
    """Slurm's messages or job credentials are not authenticated.

    With `auth/none` anyone who reaches a daemon's port can claim to be root. With `cred/none`
    users can forge the credentials that let them run on a node.

    Bad:

        ==> slurm.conf
        AuthType=auth/none

    Good:

        ==> slurm.conf
        AuthType=auth/munge
    """
    for key in ("AuthType", "AuthAltTypes", "CredType"):
        for _, value in _in_both_files(config, key):
            if "none" in map(_without_prefix, value.items):
                harm = "anyone who reaches a daemon's port can act as root"
                yield error(
                    f"`{key}` turns authentication off",
                    value.span,
                    consequence="users can forge job credentials" if key == "CredType" else harm,
                    help="use munge, or from 23.11 Slurm's own plugin",
                    option=key,
                )


@slurm_rule
def slurm_auth_mismatch(config: Config) -> Findings:
    """`AuthType` does not go with `CredType`, or is one that daemons cannot use.

    `auth/slurm` goes with `cred/slurm`. The default is `cred/munge`, with which no job starts
    unless munged runs as well. `auth/jwt` is for clients, and belongs in `AuthAltTypes`.

    Bad:

        ==> slurm.conf
        AuthType=auth/slurm
        CredType=cred/munge

    Good:

        ==> slurm.conf
        AuthType=auth/slurm
        CredType=cred/slurm
    """
    for _, value in _in_both_files(config, "AuthType"):
        if _without_prefix(value.text) == "jwt":
            yield error(
                "`AuthType` cannot be `auth/jwt`",
                value.span,
                consequence="the daemons have no tokens with which to call each other",
                help="move it to `AuthAltTypes`, and keep munge or `auth/slurm` here",
                option="AuthType",
            )
    auth, cred = (_without_prefix(config.plugin(key)) for key in ("AuthType", "CredType"))
    spans = [each.span for each in map(config.get, ("CredType", "AuthType")) if each]
    if {auth, cred} == {"munge", "slurm"}:
        fix = "leave both to `auth`" if config.image.generated else f"write `CredType=cred/{auth}`"
        yield warning(
            f"`AuthType` is `auth/{auth}`, but `CredType` is `cred/{cred}`",
            spans[0],
            related=tuple(map(Label, spans[1:])),
            consequence="no job starts unless controllers and nodes have both munged and slurm.key",
            help=fix,
            option="CredType",
        )


def _jwt_key(file: File) -> tuple[Value, str | None] | None:
    """If the file turns JWT on: where, and the path of the key if it names one."""
    types, parameters = file.get("AuthAltTypes"), file.get("AuthAltParameters")
    if not types or "jwt" not in map(_without_prefix, types.items):
        return None
    flags = parameters.flags if parameters else {}
    return parameters or types, flags.get("jwt_key") or flags.get("jwks")


@rule
def slurm_jwt_key_missing(deployment: Deployment) -> Findings:
    """A daemon is to accept JSON Web Tokens, and has no key for them.

    slurmdbd exits unless `AuthAltParameters` names one; slurmctld has a default in its state
    folder. It is a warning if one controller's files have the key and another's do not.

    Bad:

        ==> slurmdbd.conf
        AuthAltTypes=auth/jwt

    Good:

        ==> slurmdbd.conf
        AuthAltTypes=auth/jwt
        AuthAltParameters=jwt_key=/etc/slurm/jwt.key
    """
    for config in deployment.slurm:
        file, report = config.slurmdbd, by_release(config, lambda each: each.at_least("20.11"))
        if report and file and file.whole and (found := _jwt_key(file)) and not found[1]:
            yield report(
                "slurmdbd has `auth/jwt`, and no `jwt_key` in `AuthAltParameters`",
                found[0].span,
                consequence="it cannot load the plugin, and exits",
                help="set `AuthAltParameters=jwt_key=PATH` to a copy of the controller's key",
                hosts=config.image.hosts,
                option="AuthAltParameters",
            )
        found = _jwt_key(config.slurm) if config.slurm and not config.image.generated else None
        holders = (each.group.image for each in deployment.services("slurmctld"))
        if found and not any(found[1] in each.provided for each in holders):
            deployment.caveats.skip("whether every controller has the key for `auth/jwt`")
    controllers = {service.group.local_slurm for service in deployment.services("slurmctld")}
    for cluster in clusters(deployment.slurm):
        yield from _controllers_without_key(filter(controllers.__contains__, cluster))


def _controllers_without_key(controllers: Iterable[Config]) -> Findings:
    seen = []
    for config in controllers:
        value, path = (_jwt_key(config.slurm) if config.slurm else None) or (None, None)
        if value and path:
            folder, name = posixpath.split(path)
            seen.append((config, value, path, name in config.image.files.names(folder)))
    for config, value, path, has_it in seen if any(each[-1] for each in seen) else ():
        if not has_it:
            yield warning(
                f"not every controller has {path}, the `jwt_key` of `AuthAltParameters`",
                value.span,
                consequence="slurmctld exits where the key is missing",
                help="install the same key on every controller",
                hosts=config.image.hosts,
                option="AuthAltParameters",
            )


def _exposure(name: str) -> tuple[bool, str]:
    """Whether others surely get the file that `lint` was given, and in words how they may."""
    try:
        path = Path(name).resolve()
        if would_commit(path):
            return True, ", which is in a git work tree"
        is_open = os.name == "posix" and path.stat().st_mode & stat.S_IROTH
    except (OSError, ValueError):
        return False, ""
    return False, ", which every user may read" if is_open else ""


@slurm_rule
def slurm_password_in_file(config: Config) -> Findings:
    """A password is written in slurm.conf, or in a slurmdbd.conf that others can read.

    It is an error if git tracks the file or would add it. A file that every user may read is a
    warning, since a copy need not have the mode that it has on its host. A private slurmdbd.conf
    is the usual place for a password, and gets no finding. hacfg never prints the password.

    Bad:

        ==> slurmdbd.conf
        StoragePass=swordfish

    Good:

        ==> slurmdbd.conf
        Include password.conf
        ==> /etc/slurm/password.conf
        StoragePass=swordfish
    """
    for file in () if config.image.generated else filter(None, (config.slurm, config.slurmdbd)):
        for value in file.settings:
            key, source = value.name, value.key_span.source
            if source.name != file.sources[0].name or not holds_secret(key, value.text):
                continue
            is_committed, which = _exposure(source.name)
            if file is config.slurmdbd and not which:
                continue
            fix = "`Include` it from a file of mode 0600 that stays out of version control"
            if file is config.slurm:
                to_slurmdbd = ", and leave the database to slurmdbd" if key.endswith("Pass") else ""
                fix = f"delete it{to_slurmdbd}: all users read slurm.conf"
            yield graded(is_committed)(
                f"`{key}` puts a password in {file.name}{which}",
                value.key_span,
                consequence="whoever has the file, or a copy of it, has the password",
                help=fix + ("; then change the password" if which else ""),
                option=key,
            )


@slurm_rule
def slurm_accounting_pass_misused(config: Config) -> Findings:
    """`AccountingStoragePass` holds a password, where Slurm expects the path of munge's socket.

    With slurmdbd and munge the option names the socket for calls to slurmdbd. Anything else there
    makes each call fail. The database's password is `StoragePass`, in slurmdbd.conf.

    Bad:

        ==> slurm.conf
        AuthType=auth/munge
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStoragePass=swordfish

    Good:

        ==> slurm.conf
        AuthType=auth/munge
        AccountingStorageType=accounting_storage/slurmdbd
    """
    value = config.get("AccountingStoragePass")
    if not value or not uses_slurmdbd(config) or config.plugin("AuthType") != "auth/munge":
        return
    if value.text and not value.text.startswith("/") and "=" not in value.text:
        yield error(
            "`AccountingStoragePass` is not the path of a munge socket",
            value.key_span,
            consequence="Slurm takes it for one, so nothing can authenticate to slurmdbd",
            help="delete it; the database's password is `StoragePass` in slurmdbd.conf",
            option="AccountingStoragePass",
        )
