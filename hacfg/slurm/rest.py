"""slurmrestd's unit, and the settings by which slurmctld and slurmdbd take its users' tokens."""

from collections.abc import Iterator

from hacfg.model.slurm import Rest
from hacfg.native.configuration import Entry, NativeFile, Passage, Setting, optional
from hacfg.native.image import SLURM_DIR
from hacfg.native.system import drop_in

SLURMRESTD = "slurmrestd"  # the unit, the program and its account
LISTEN = "SLURMRESTD_LISTEN"
TOKEN_OPTIONS = ("AuthAltTypes", "AuthAltParameters")
KEY_FLAG = "jwt_key="
_FIRST_OPEN_PORT = 1024


def token_settings(rest: Rest) -> Iterator[Setting]:
    yield Setting("AuthAltTypes", "auth/jwt", rest.at.head)
    yield Setting("AuthAltParameters", f"{KEY_FLAG}{SLURM_DIR}/jwt_hs256.key", rest.at.head)


def unit(rest: Rest, *, has_ipv6: bool) -> NativeFile:
    """One for every system and release, since the packaged units have little in common.

    Debian's, and upstream's before 25.05, run as root, which slurmrestd refuses. Debian's, and
    upstream's before 24.05, have a socket in the command that only root could make.
    """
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
        Setting("ExecStart", ""),
        Setting("ExecStart", f"/usr/sbin/{SLURMRESTD} $SLURMRESTD_OPTIONS"),
    ]
    return drop_in(SLURMRESTD, "slurmrestd passes on each caller's token, and has no key", lines)
