"""A slurmdbd of the drill's own, in the place of another site's.

It has just what the tree's README asks of that site, so a drill shows that this is enough.
"""

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import DrillHost
from hacfg.drill.overlay import FOLDER
from hacfg.drill.provision import Provisioner
from hacfg.drill.slurm import accounting
from hacfg.model.munge import PACKAGED_KEY
from hacfg.munge.services import MUNGE
from hacfg.native.image import SLURM_DIR
from hacfg.native.secrets import JWT_KEY, MUNGE_KEY, NAMES, SLURM_KEY
from hacfg.slurm.services import SLURM_CONF, SLURMDBD_CONF

_DATABASE = "CREATE USER IF NOT EXISTS slurm@localhost; GRANT ALL ON *.* TO slurm@localhost;"


def prepare(host: DrillHost, built: BuiltSite, provisioner: Provisioner) -> None:
    """All but the start of slurmdbd."""
    config = built.deployment.slurm_of("slurmctld")
    assert config
    user, port = config.assumed("SlurmUser"), config.assumed("AccountingStoragePort")
    common = [f"SlurmUser={user}", f"AuthType={config.assumed('AuthType')}"]
    if "enableipv6" in config.flags("CommunicationParameters"):
        common.append("CommunicationParameters=EnableIPv6")
    daemon = [
        *("DbdHost=localhost", f"DbdPort={port}", "PidFile=/run/slurmdbd/slurmdbd.pid"),
        *("StorageType=accounting_storage/mysql", "StorageUser=slurm"),
    ]
    commands = [
        *(f"ClusterName={config.assumed('ClusterName')}", "SlurmctldHost=localhost"),
        *("AccountingStorageType=accounting_storage/slurmdbd", f"AccountingStoragePort={port}"),
    ]
    for kind in (SLURM_KEY, JWT_KEY):
        if key := provisioner.secret(kind):
            host.write(f"{SLURM_DIR}/{NAMES[kind]}", key, user, 0o600)
    if provisioner.secret(JWT_KEY):
        daemon += [
            "AuthAltTypes=auth/jwt",
            f"AuthAltParameters=jwt_key={SLURM_DIR}/{NAMES[JWT_KEY]}",
        ]
    host.write(f"{SLURM_DIR}/{SLURMDBD_CONF}", "\n".join([*common, *daemon]).encode(), user, 0o600)
    if not host.spec.folder:
        host.write(f"{SLURM_DIR}/{SLURM_CONF}", "\n".join([*common, *commands, ""]).encode())
        host.run("mkdir", "-p", FOLDER)
    unit = f"[Service]\nUser={user}\nGroup=\n"
    host.write("/etc/systemd/system/slurmdbd.service.d/drill.conf", unit.encode())
    host.run("systemctl", "daemon-reload")
    if key := provisioner.secret(MUNGE_KEY):
        host.write(PACKAGED_KEY, key, MUNGE.name, 0o400)
        host.start(MUNGE.name)
    host.start(accounting.MARIADB)
    host.run("mariadb", feed=_DATABASE.encode())
