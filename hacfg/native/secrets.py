"""The kinds of secret, and the name of each in the folder of `hacfg keys`."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256

from attrs import frozen

from hacfg.model.hostlist import compact
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import SecretFile
from hacfg.native.configuration import Bundle, Secret, mirrored
from hacfg.native.profile import Profile

MUNGE_KEY, SLURM_KEY, PASSWORD = "munge-key", "slurm-key", "slurmdbd-password"
POOL_KEY, TOKEN, FOREIGN_TOKEN = "htcondor-pool-key", "htcondor-token", "htcondor-foreign-token"
JWT_KEY = "slurm-jwt-key"
SITE_SECRET = "site"  # of a `secret` block

# A public format. A key comes before the token that it signs.
NAMES = {
    MUNGE_KEY: "munge.key",
    SLURM_KEY: "slurm.key",
    JWT_KEY: "jwt_hs256.key",
    PASSWORD: "slurmdbd-password.conf",
    POOL_KEY: "POOL",
    TOKEN: "condor.token",  # in a manifest that names no file
    FOREIGN_TOKEN: "foreign.token",
}
# What `--rotate` takes, and the kinds of secret that each replaces. The key itself comes first.
ROTATIONS = {
    "munge": (MUNGE_KEY,),
    "slurm": (SLURM_KEY,),
    "jwt": (JWT_KEY,),
    "pool": (POOL_KEY, TOKEN),
}
ROTATE_THERE = (
    "rotate it at that site, copy the new key to this site's folder of keys, and run the playbook "
    "with -e hacfg_replace_keys=true"
)
_LONGEST_HOST_LIST = 64


def file_name(secret: Secret) -> str:
    """The same wherever a host keeps the secret, and relative to the folder."""
    return secret.file or NAMES[secret.kind]


@frozen
class SecretLowering:
    """The site's `secret` blocks. The tree lists these files, and never holds them."""

    site: Site

    @cached_property
    def secrets(self) -> dict[SecretFile, Secret]:
        """Blocks that share a path, as for each host's own keytab, each have a file."""
        blocks_at = Counter(block.path for block in self.site.secrets)
        secrets = {}
        for block in self.site.secrets:
            folder = f"site@{self._hosts_name(block)}" if blocks_at[block.path] > 1 else "site"
            file = f"{folder}/{mirrored(block.path)}"
            secrets[block] = Secret(block.path, SITE_SECRET, block.owner, block.mode, file=file)
        return secrets

    def _hosts_name(self, block: SecretFile) -> str:
        """That of a role or group is best, since it lasts when hosts come and go."""
        if (written := block.at["hosts"].text) in self.site.named_sets:
            return written
        roles = (each.role for each in block.hosts.dynamic)
        names = ",".join(filter(None, (compact(block.hosts), *roles)))
        if len(names) > _LONGEST_HOST_LIST:
            return sha256(names.encode()).hexdigest()[:12]
        return names

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        return (("secret", block.hosts) for block in self.site.secrets)

    def lower(self, profile: Profile) -> Bundle:
        given = (secret for block, secret in self.secrets.items() if profile.among(block.hosts))
        return Bundle.of(secrets=given)
