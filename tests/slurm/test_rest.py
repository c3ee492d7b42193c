"""The `rest` block."""

import pytest

import hacfg
from tests.support.command import run
from tests.support.plans import changes_between
from tests.support.preflight import checks_of, ports_checked
from tests.support.sites import ONE_CONTROLLER, SLURM

REST = "slurm { rest { hosts = login1 } }\n"
ACCOUNTING = 'slurm { accounting { hosts = n4, password_file = "/etc/slurm/db.conf" } }\n'
KEY = "/etc/slurm/jwt_hs256.key"
UNIT = "etc/systemd/system/slurmrestd.service.d/hacfg.conf"


def folder_of(tree, host):
    return tree.manifest["folders"][tree.folders[host]]


def keys_of(tree):
    """Each host that has a JWT key, with its path, owner and mode."""
    return {
        host: (path, secret["owner"], secret["mode"])
        for host in tree.folders
        for path, secret in folder_of(tree, host)["secrets"].items()
        if secret["kind"] == "slurm-jwt-key"
    }


def test_only_the_daemons_that_check_tokens_get_the_key(shop):
    tree = shop.build(SLURM + REST + ACCOUNTING)
    assert keys_of(tree) == dict.fromkeys(("head1", "head2", "n4"), (KEY, "slurm", "0600"))
    assert folder_of(tree, "login1")["services"] == ["munge", "slurmrestd"]
    for file in ("slurm.conf", "slurmdbd.conf"):
        lines = tree.lines(f"{tree.folders['n4']}/etc/slurm/{file}")
        assert {"AuthAltTypes=auth/jwt", f"AuthAltParameters=jwt_key={KEY}"} <= set(lines)
    assert not hacfg.lint(shop.output).diagnostics
    assert "tokens travel in clear" in tree.text("README.md")
    assert "slurm_plugin auth_jwt" in checks_of(tree.root, "head1")
    assert "slurm_plugin auth_jwt" not in checks_of(tree.root, "n1")
    assert ports_checked(tree.root, "login1") == {6820}


def test_the_sites_own_settings_join_and_move_the_key(shop):
    own = 'AuthAltTypes = [jwt], AuthAltParameters = ["jwt_key=/etc/k", disable_token_creation]'
    tree = shop.build(SLURM + REST + ACCOUNTING + f"slurm {{ {own} }}")
    assert {path for path, *_ in keys_of(tree).values()} == {"/etc/k"}
    assert [line for line in tree.lines("head/etc/slurm/slurm.conf") if "AuthAlt" in line] == [
        "AuthAltTypes=auth/jwt",
        "AuthAltParameters=jwt_key=/etc/k,disable_token_creation",
    ]


def test_a_key_that_the_site_provides_is_not_made(shop):
    assert not keys_of(
        shop.build(SLURM + REST + f'secret "{KEY}" {{ hosts = head, owner = slurm }}')
    )


def test_without_munge_its_host_still_signs_for_its_commands(shop):
    tree = shop.build(SLURM + REST + "slurm { auth = slurm }")
    assert folder_of(tree, "login1")["services"] == ["sackd", "slurmrestd"]


def test_a_configless_node_that_runs_it_has_a_slurm_conf(shop):
    tree = shop.build(SLURM + "slurm { configless = true, rest { hosts = n1 } }")
    has_one = {n: (tree.root / tree.folders[n] / "etc/slurm").exists() for n in ("n1", "n2")}
    assert has_one == {"n1": True, "n2": False}


@pytest.mark.parametrize(
    ("release", "more", "plugins"),
    [
        ("22.05", "", ["v0.0.36,v0.0.37,v0.0.38"]),
        ("24.05", "", ["slurmctld,v0.0.39"]),
        ("25.05", "", ["slurmctld"]),
        ("25.11", "", []),
        ("24.11", ACCOUNTING, []),
    ],
)
def test_without_slurmdbd_it_is_told_which_plugins_to_load(shop, release, more, plugins):
    lines = shop.build(ONE_CONTROLLER.replace("24.11", release) + REST + more).lines(
        f"login@rest/{UNIT}"
    )
    assert [line.rpartition("=")[2] for line in lines if "OPENAPI" in line] == plugins


@pytest.mark.parametrize(("system", "is_needed"), [("el7", True), ("el9", False)])
def test_preflight_asks_for_the_account_where_systemd_cannot_make_it(shop, system, is_needed):
    tree = shop.build(SLURM.replace("debian13", system) + REST)
    assert ("account fail slurmrestd" in checks_of(tree.root, "login1")) == is_needed


def test_the_ports_follow_an_environment_file_of_the_sites(shop):
    shop.write("SLURMRESTD_LISTEN=unix:/run/x,127.0.0.1:7000\n", "env")
    tree = shop.build(
        SLURM + REST + 'file "/etc/default/slurmrestd" { source = "env", hosts = login }'
    )
    assert ports_checked(tree.root, "login1") == {7000}
    assert "tokens travel in clear" not in tree.text("README.md")


@pytest.mark.parametrize(
    ("text", "rule", "marked"),
    [
        ("rest { hosts = head & work }", "no-hosts", "head & work"),
        ("rest { hosts = n1 }, AuthAltParameters = unset", "slurmrestd-without-tokens", "rest"),
        ("rest { hosts = n1, port = 6818 }", "slurmrestd-port-clash", "6818"),
        ("rest { hosts = n1 }, run_as = slurmrestd", "slurmrestd-privileged", "slurmrestd"),
    ],
)
def test_a_mistake_is_one_finding_at_its_place(shop, text, rule, marked):
    finding = shop.finding(SLURM + f"slurm {{ {text} }}")
    assert (finding.rule, finding.span.text) == (rule, marked)


@pytest.mark.parametrize(
    ("before", "after", "acting"),
    [
        ("", REST, {"slurmctld", "slurmd"}),
        (REST, REST.replace("login1", "login1, port = 7000"), {"slurmrestd"}),
        (REST, REST + "slurm { SlurmctldPort = 7000 }", {"slurmctld", "slurmd", "slurmrestd"}),
    ],
)
def test_what_a_change_takes(before, after, acting):
    *_, changes = changes_between(SLURM + before, SLURM + after)
    assert {need.service for change in changes for need in change.needs} == acting


def test_its_key_is_made_and_rotated_alone(shop):
    shop.write(SLURM + REST)

    def keys(*flags):
        assert run(shop.folder, "keys", "site.hac", "--dir", "k", *flags).returncode == 0
        return {path.name: path.read_bytes() for path in (shop.folder / "k").glob("*.key")}

    before, after = keys(), keys("--rotate", "jwt")
    assert [name for name in before if before[name] != after[name]] == ["jwt_hs256.key"]
