"""munged's options, for each OS and release."""

import pytest

from tests.support.sites import HTCONDOR, SLURM

DROP_IN = "etc/systemd/system/munge.service.d/hacfg.conf"
SYSCTL = "etc/sysctl.d/60-hacfg-munge.conf"


def munge_files(built, folder):
    paths = built.manifest["folders"][folder]["files"]
    return {path: built.lines(f"{folder}/{path}") for path in paths if "munge" in path}


@pytest.mark.parametrize(
    ("system", "paths", "backlog"),
    [
        ("debian14", ["etc/default/munge"], True),
        ("debian13", ["etc/default/munge"], True),
        ("debian12", ["etc/default/munge"], False),
        ("ubuntu20", ["etc/default/munge", DROP_IN], False),
        ("el10", ["etc/sysconfig/munge"], False),
        ("rocky9", ["etc/sysconfig/munge", DROP_IN], False),
        ("centos7", ["etc/sysconfig/munge", SYSCTL, DROP_IN], False),
        ('rocky9, munge_version = "0.5.16"', ["etc/sysconfig/munge"], True),
    ],
)
def test_options_go_where_the_os_reads_them(shop, system, paths, backlog):
    files = munge_files(shop.build(SLURM.replace("debian13", system)), "head")
    assert list(files) == paths
    assert ("--listen-backlog" in files[paths[0]][0]) == backlog
    if DROP_IN in files:
        assert f"EnvironmentFile=/{paths[0]}" in files[DROP_IN]
        assert files[DROP_IN][-2:] == ["ExecStart=", "ExecStart=/usr/sbin/munged $OPTIONS"]


def test_a_busy_controller_gets_a_queue_that_the_kernel_allows(shop):
    built = shop.build(SLURM + "role work { hosts m[1-3000] }")
    assert munge_files(built, "head") == {
        "etc/default/munge": ['OPTIONS="--num-threads=10 --listen-backlog=8192"'],
        SYSCTL: ["net.core.somaxconn=8192"],
    }
    assert munge_files(built, "work") == {"etc/default/munge": ['OPTIONS="--num-threads=2"']}


def test_slurm_and_the_manifest_follow_the_socket_and_the_key(shop):
    built = shop.build(SLURM + 'munge { socket = "/run/munge/s", key_file = "/etc/munge/k" }')
    assert "AuthInfo=socket=/run/munge/s" in built.lines("work/etc/slurm/slurm.conf")
    assert list(built.manifest["folders"]["work"]["secrets"]) == ["/etc/munge/k"]


def test_the_narrowest_on_block_wins(shop):
    built = shop.build(
        SLURM + "munge { on n1 { threads = 5 }, on work { threads = 4 }, threads = 3 }"
    )
    threads = {
        host: built.text(f"{built.folders[host]}/etc/default/munge").partition("threads=")[2][0]
        for host in ("n1", "n2", "login1")
    }
    assert threads == {"n1": "5", "n2": "4", "login1": "3"}


@pytest.mark.parametrize("path", ["/etc/$(reboot)", "/etc/`reboot`", "/etc/a b", '/etc/\\"'])
def test_nothing_special_reaches_a_file_that_a_shell_sources(shop, path):
    finding = shop.finding(SLURM + f'munge {{ key_file = "{path}" }}')
    assert (finding.rule, finding.span.text) == ("unwritable-value", f'"{path}"')


@pytest.mark.parametrize(
    ("site", "needed"),
    [
        (SLURM + "slurm { auth = slurm }", False),
        (HTCONDOR, False),
        (HTCONDOR + "htcondor { auth = [munge] }", True),
    ],
)
def test_munge_is_set_up_only_where_it_is_needed(shop, site, needed):
    assert bool(munge_files(shop.build(site), "work")) == needed
