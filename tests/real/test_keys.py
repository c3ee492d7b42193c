"""The real daemons take the keys that hacfg makes."""

import base64

import pytest

from hacfg.keys import file_name, provide
from hacfg.output.listing import read_manifest
from tests.support.sites import ONE_CONTROLLER
from tests.support.slurm import RELEASES, TRIXIE, Host

on_both = pytest.mark.parametrize("release", RELEASES, ids=str)


def install(host, built, folder):
    """The host's files, with the secrets of `folder`. Returns what hacfg made of those."""
    manifest = read_manifest((built.root / "manifest.toml").read_bytes())
    outcomes = provide(manifest, folder)
    host.install(built)
    for secret in manifest.folders[built.folders[host.name]].secrets:
        made = folder / file_name(secret)
        encoded = base64.b64encode(made.read_bytes()).decode()
        host.run("sh", "-c", 'base64 -d >"$0"', secret.path, feed=encoded)
        host.run("chmod", f"{made.stat().st_mode & 0o777:o}", secret.path)
    return outcomes


@on_both
def test_hosts_trust_each_other_only_with_the_key_of_one_folder(shop, release):
    built = shop.build(release.adopt(ONE_CONTROLLER))

    def munge(name, folder, *command, feed=""):
        with Host(release.root, name) as host:
            install(host, built, shop.folder / folder)
            host.start("munge")
            return host.attempt(*command, feed=feed)

    credential = munge("head1", "ours", "munge", "--string=hello").stdout
    assert munge("n1", "ours", "unmunge", feed=credential).stdout.endswith("hello")
    assert "Invalid credential" in munge("n1", "theirs", "unmunge", feed=credential).stderr


@on_both
@pytest.mark.parametrize("size", [31, 32])
def test_a_key_is_too_short_just_where_munged_says_so(shop, release, size):
    built, key = shop.build(release.adopt(ONE_CONTROLLER)), shop.write("k" * size, "k/munge.key")
    key.chmod(0o400)
    with Host(release.root, "n1") as host:
        [outcome] = install(host, built, key.parent)
        try:
            host.start("munge")
            refusal = ""
        except AssertionError as failure:
            refusal = str(failure)
    assert outcome.ok == (not refusal) == (size == 32)
    assert ("at least 32 bytes" in refusal) == (size == 31)


def test_slurm_authenticates_with_its_own_key(shop):
    built = shop.build(ONE_CONTROLLER + "slurm { auth = slurm }")
    with Host(TRIXIE.root, "head1") as host:
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        install(host, built, shop.folder / "keys")
        host.start_controller()
        assert host.config()["AuthType"] == "auth/slurm"
        assert host.complaints("slurmctld") == []
