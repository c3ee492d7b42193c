"""The kinds of secret, and the name of each in the folder of `hacfg keys`."""

from hacfg.native.configuration import Secret

MUNGE_KEY, SLURM_KEY, PASSWORD = "munge-key", "slurm-key", "slurmdbd-password"
POOL_KEY, TOKEN, FOREIGN_TOKEN = "htcondor-pool-key", "htcondor-token", "htcondor-foreign-token"
SITE_SECRET = "site"  # of a `secret` block

# A public format. A key comes before the token that it signs.
NAMES = {
    MUNGE_KEY: "munge.key",
    SLURM_KEY: "slurm.key",
    PASSWORD: "slurmdbd-password.conf",
    POOL_KEY: "POOL",
    TOKEN: "condor.token",  # in a manifest that names no file
    FOREIGN_TOKEN: "foreign.token",
}


def file_name(secret: Secret) -> str:
    """The same wherever a host keeps the secret, and relative to the folder."""
    if secret.kind not in (*NAMES, SITE_SECRET):
        raise ValueError(f"this hacfg knows no secret of the kind {secret.kind!r}")
    return secret.file or NAMES[secret.kind]
