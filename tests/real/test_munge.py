"""Each Debian's munged starts with the options that hacfg writes for that Debian."""

import pytest

from tests.support.sites import ONE_CONTROLLER
from tests.support.slurm import BOOKWORM, RELEASES, Host, controller

on_both = pytest.mark.parametrize("release", RELEASES, ids=str)


def round_trip(host, *options):
    return host.run("unmunge", *options, feed=host.run("munge", "--string=hello", *options))


@on_both
def test_a_controller_gets_a_longer_queue_where_munged_takes_one(shop, release):
    with Host(release.root, "head1") as host:
        host.install(
            shop.build(release.adopt(ONE_CONTROLLER + "munge { on head { threads = 6 } }"))
        )
        host.start("munge")
        assert round_trip(host).endswith("hello")
        log = host.read("/var/log/munge/munged.log")
    assert "Created 6 work threads" in log
    assert ("backlog to 1024" in log) == (release is not BOOKWORM)


@on_both
def test_a_socket_and_a_key_elsewhere(shop, release):
    site = (
        ONE_CONTROLLER
        + 'munge { socket = "/var/lib/site-munge/socket", key_file = "/etc/keys/a.key" }'
    )
    with Host(release.root, "n1") as host:
        host.run("rm", "/etc/munge/munge.key")
        host.install(shop.build(release.adopt(site)))
        host.start("munge")
        assert round_trip(host, "--socket=/var/lib/site-munge/socket").endswith("hello")


def test_a_socket_folder_under_run_is_made_again_at_boot(shop):
    built = shop.build(ONE_CONTROLLER + 'munge { socket = "/var/run/site-munge/socket" }')
    assert built.lines("work/etc/tmpfiles.d/hacfg-munge.conf") == [
        "d /run/site-munge 0755 munge - -"
    ]


@on_both
def test_slurm_finds_a_socket_elsewhere(shop, release):
    site = (
        ONE_CONTROLLER
        + """
        munge { socket = "/run/munge/other" }
        slurm { accounting { hosts = head1, password_file = "/etc/slurm/db.conf" } }
    """
    )
    built = shop.build(release.adopt(site))
    with controller(release, built, "head1", "10.77.0.1") as host:
        assert host.show("partition")
    # Without this, slurmctld 24.11 asks the default socket and never reaches slurmdbd.
    assert "AccountingStoragePass=/run/munge/other" in built.lines("login/etc/slurm/slurm.conf")


def test_options_for_the_wrong_debian_are_noticed(shop):
    with Host(BOOKWORM.root, "head1") as host:
        host.install(shop.build(ONE_CONTROLLER))
        with pytest.raises(AssertionError, match="listen-backlog"):
            host.start("munge")
