"""Hosts on which nothing was rolled out yet, and an admin's seat, for tests of a rollout.

with unprovisioned(shop.write(text)) as hosts:
    done = hosts.seat.attempt("ansible-playbook", ..., login=SUDOER, cwd=shop.folder)
    hosts["head1"].run("squeue", user=USER)
    hosts.cluster.set_cable(hosts["n1"], plugged=False)  # or cut_power and restore_power

Each has the site's accounts, names and storage, the drill's ordinary user and overlay, and a munge
key of its own. Its services are enabled and start at boot, as their packages leave them.
"""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from hacfg.drill.cluster import Cluster
from hacfg.drill.hosts import libmariadb
from hacfg.drill.hosts.seat import Seat
from hacfg.drill.retry import together
from hacfg.drill.slurm import accounting
from tests.support import drill


@dataclass
class Hosts:
    cluster: Cluster
    seat: Seat

    def __getitem__(self, name):
        return drill.named(self.cluster, name)

    def prepare_database(self, password_file, site=None):
        """Starts MariaDB for the slurmdbd of `site`, by default the one that was booted.

        `password_file` is the content of the secret that the rollout will install.
        """
        built = drill.built_site(site) if site else self.cluster.built
        config = built.deployment.slurm_of("slurmdbd")
        for spec in drill.select_hosts(built).databases:
            accounting.start_database(self[spec.name], config, password_file)
        for name in built.deployment.hosts_running("slurmdbd").names:
            libmariadb.replace(self[name])


@contextmanager
def unprovisioned(site, every_host=True):
    """Boots every named host, or else the drill's sample."""
    with drill.powered_off(site, every_host) as cluster:
        seat = Seat(cluster.namespaces, cluster.selection.addresses.as_hosts_file())
        together(partial(_boot, cluster, seat, host) for host in cluster.hosts)
        yield Hosts(cluster, seat)


def _boot(cluster, seat, host):
    cluster.prepare(host)
    host.write("/etc/munge/munge.key", os.urandom(128), "munge", 0o600)
    if host.services:
        host.enable(*host.services)
    seat.admit_to(host)
