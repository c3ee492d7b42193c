"""slurmrestd's unit, and the settings by which slurmctld and slurmdbd take its users' tokens."""

from collections.abc import Iterator

from hacfg.model.slurm import Rest
from hacfg.model.version import Version
from hacfg.native.configuration import Entry, NativeFile, Passage, Setting, optional
from hacfg.native.image import SLURM_DIR
from hacfg.native.system import drop_in

SLURMRESTD = "slurmrestd"  # the unit, the program and its account
LISTEN, PLUGINS = "SLURMRESTD_LISTEN", "SLURMRESTD_OPENAPI_PLUGINS"
TOKEN_OPTIONS = ("AuthAltTypes", "AuthAltParameters")
KEY_FLAG = "jwt_key="
_FIRST_OPEN_PORT = 1024
# From each release on, the plugins that need no slurmdbd. From 25.11 it picks those by itself.
_WITHOUT_SLURMDBD = {
    "25.11": "",
    "24.11": "slurmctld",
    "24.05": "slurmctld,v0.0.39",
    "23.11": "slurmctld,v0.0.38,v0.0.39",
    "23.02": "v0.0.37,v0.0.38,v0.0.39",
    "22.05": "v0.0.36,v0.0.37,v0.0.38",
}


def token_settings(rest: Rest) -> Iterator[Setting]:
    yield Setting("AuthAltTypes", "auth/jwt", rest.at.head)
    yield Setting("AuthAltParameters", f"{KEY_FLAG}{SLURM_DIR}/jwt_hs256.key", rest.at.head)


def plugins_without_slurmdbd(version: Version) -> str:
    return next(
        (names for since, names in _WITHOUT_SLURMDBD.items() if version.at_least(since)), ""
    )


def unit(rest: Rest, slurm_conf: NativeFile, version: Version) -> NativeFile:
    """It relies on nothing in the packaged unit, since those have little in common.

    Debian's, and upstream's before 25.05, run as root, which slurmrestd refuses. Debian's, and
    upstream's before 24.05, have a socket in the command that only root could make.
    """
    has_ipv6 = "enableipv6" in (slurm_conf.value("CommunicationParameters") or "").lower()
    has_slurmdbd = "slurmdbd" in (slurm_conf.value("AccountingStorageType") or "")
    plugins = "" if has_slurmdbd else plugins_without_slurmdbd(version)
    everywhere = "[::]" if has_ipv6 else "0.0.0.0"
    lines: list[Entry | None] = [
        Passage("[Service]"),
        Setting("User", SLURMRESTD, reason="It refuses to run as root or as SlurmUser."),
        Setting("Group", ""),
        Setting("DynamicUser", "yes", reason="No package makes the account."),
        optional("AmbientCapabilities", rest.port < _FIRST_OPEN_PORT and "CAP_NET_BIND_SERVICE"),
        Setting("Environment", "SLURM_JWT=daemon"),
        Setting("Environment", "SLURMRESTD_AUTH_TYPES=rest_auth/jwt"),
        Setting(
            "Environment",
            f"{LISTEN}={everywhere}:{rest.port}",
            rest.at["port"],
            "Plain HTTP: whoever can read the traffic can use the tokens in it.",
        ),
        optional(
            "Environment",
            plugins and f"{PLUGINS}={plugins}",
            reason="It would load those for accounting too, and exit for lack of slurmdbd.",
        ),
        Setting("ExecStart", ""),
        Setting("ExecStart", f"/usr/sbin/{SLURMRESTD} $SLURMRESTD_OPTIONS"),
    ]
    return drop_in(SLURMRESTD, "slurmrestd passes on each caller's token, and has no key", lines)
