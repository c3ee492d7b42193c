"""The `flock` block: its lists, its tokens and its checks."""

import shutil

import pytest

from hacfg.keys import tokens
from tests.support.command import call
from tests.support.sites import QUEUE, TOPOLOGY, Workshop

LOCAL = "etc/condor/condor_config.local"
TO, FROM = 'to = "cm.b.test"', 'from = "ap.b.test"'
SENT, SAVED = "flock.login1.t.test.token", "flock-to/b.test/flock.login1.t.test.token"


def site(flock, more="", version="24.0", managers="head1"):
    pool = f'version = "{version}", managers = {managers}, submit = login, execute = work'
    return f"{TOPOLOGY}htcondor {{ {pool}\n flock {{ {flock} }}\n {more} }}\n"


def lines(built, host, *words):
    found = built.lines(f"{built.folders[host]}/{LOCAL}")
    return [line for line in found if any(word in line for word in words)]


def secrets(built, host):
    listed = built.manifest["folders"][built.folders[host]]["secrets"]
    return {path: each.get("file") for path, each in listed.items()}


def test_a_schedd_gets_the_managers_in_order_and_a_token_for_each_pool(shop):
    built = shop.build(site('to = ["cm[2,1].b.test", "cm.c.pl:9620", "[fd00::1]:9618"]'))
    assert lines(built, "login1", "FLOCK", "REMOTE_ADMIN") == [
        "FLOCK_TO = cm2.b.test, cm1.b.test, cm.c.pl:9620, [fd00::1]:9618",
        "SCHEDD.SEC_ENABLE_REMOTE_ADMINISTRATION = FALSE",
    ]
    assert secrets(built, "login1") == {
        "/etc/condor/tokens.d/condor": "submit.login.token",
        **{
            f"/etc/condor/tokens.d/flock.{pool}.pool": f"flock-to/{pool}/{SENT}"
            for pool in ("b.test", "c.pl", "fd00--1")
        },
    }
    assert built.folders["login1"] == "login"
    assert lines(built, "head1", "b.test") == lines(built, "n1", "b.test") == []


def test_only_the_managers_admit_a_guest_and_only_to_read_and_advertise(shop):
    built = shop.build(site(FROM, managers="head"))
    for host in ("head1", "head2"):
        found = lines(built, host, "ap.b.test@flock.t.test")
        assert [line.split()[0] for line in found] == ["ALLOW_READ", "ALLOW_ADVERTISE_SCHEDD"]
    assert lines(built, "n1", "b.test") == lines(built, "login1", "b.test") == []


@pytest.mark.parametrize(("version", "star"), [("10.0", ""), ("23.9", "*"), ("25.0", "")])
def test_hosts_that_are_trusted_by_address_need_no_token(shop, version, star):
    built = shop.build(site(f"{TO}, {FROM}", "auth = host_based", version))
    assert f"ALLOW_ADVERTISE_SCHEDD = ap.b.test{star}, $(ALLOW_DAEMON)" in lines(
        built, "head1", "b"
    )
    assert lines(built, "login1", "NEGOTIATOR_SCHEDD") == [
        f"ALLOW_NEGOTIATOR_SCHEDD = $(ALLOW_NEGOTIATOR), cm.b.test{star}"
    ]
    assert ".token" not in built.text("manifest.toml")


def test_each_host_of_a_queue_has_its_own_token(shop):
    built = shop.build(site(f"{TO}, hosts = head", managers="head") + QUEUE)
    for host in ("head1", "head2"):
        assert f"flock-to/b.test/flock.{host}.t.test.token" in secrets(built, host).values()
    assert lines(built, "login1", "FLOCK") == []
    assert 'from = ["head1.t.test", "head2.t.test"]' in built.text("README.md")


def test_more_pools_can_be_added_to_the_block_or_by_hand(shop):
    built = shop.build(site(f'{TO}, to += "cm.c.test"', 'on login { FLOCK_TO += ["cm.d.test"] }'))
    assert lines(built, "login1", "FLOCK") == [
        "FLOCK_TO = cm.b.test, cm.c.test",
        "FLOCK_TO = $(FLOCK_TO), cm.d.test",
    ]


NAT = """network nat { subnet = 10.78.0.0/24, inbound = false }
role out { network = nat, hosts o1 { address = 10.78.0.1 } }
"""
ELSEWHERE = 'role far { domain = "far.test", hosts f1 { address = 10.77.2.1 } }\n'


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (site(""), "flock-impossible"),
        (site('to = "head2.t.test"'), "flock-impossible"),
        (site(f"{FROM}, hosts = login"), "flock-impossible"),
        (site(f"{TO}, hosts = work"), "flock-impossible"),
        (site(f"{TO}, hosts = head1", managers="head") + QUEUE, "ha-policy-differs"),
        (site(FROM, managers='"cm.t.test"'), "flock-impossible"),
        (site(FROM, "auth = [fs, munge]"), "flock-impossible"),
        (site("to = partner"), "wrong-type"),
        (site('to = "cm.b.test:0"'), "wrong-type"),
        (site('to = "fd00::1"'), "wrong-type"),
        (site('to = "cm.b.test, $(X)"'), "wrong-type"),
        (site('from = "*.b.test"'), "wrong-type"),
        (site('from = "ap.b.test:9618"'), "wrong-type"),
        (site('from = "../x"'), "wrong-type"),
        (site('form = "ap.b.test"'), "unknown-field"),
        (site(TO, 'on login { FLOCK_TO = "cm.c.test" }'), "derived-option"),
        (site(FROM, 'on head1 { DENY_DEFAULT = ["*@flock.t.test"] }'), "flock-refused"),
        (site(FROM, "auth = host_based, ALLOW_ADVERTISE_SCHEDD = login"), "flock-refused"),
        (site(TO, "submit += out") + NAT, "flock-refused"),
        (site(FROM, "submit += far") + ELSEWHERE, "flock-runs-as-owner"),
        (site('from = "ap.physics.t.test"'), "flock-runs-as-owner"),
    ],
)
def test_one_mistake_is_one_finding(shop, text, rule):
    assert shop.finding(text).rule == rule


def test_windows_hosts_that_run_jobs_as_their_owners_take_no_guests(shop):
    windows = "role win { os = windows, hosts w[1-2] { address = 10.77.3.[1-2] } }\n"
    finding = shop.finding(site(FROM, "submit += w1, execute += w2") + windows)
    assert (finding.rule, finding.hosts) == ("flock-runs-as-owner", ("w2",))


@pytest.fixture
def ends(tmp_path):
    """This site, and the pool that it flocks to, whose keys are made."""
    home, away = Workshop(tmp_path / "home"), Workshop(tmp_path / "away")
    home.write(site(TO))
    away.write(site('from = "login1.t.test"').replace('domain = "t.test"', 'domain = "b.test"'))
    assert "send it privately to the admin of login1.t.test" in keys(away).stdout
    return home, away


def keys(shop, *flags):
    return call(shop.folder, "keys", "site.hac", "--dir", "keys", *flags)


def hand_over(token, home):
    (home.folder / "keys" / SAVED).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copy(token, home.folder / "keys" / SAVED)


def test_a_token_goes_from_one_keys_folder_to_the_other(ends):
    home, away = ends
    (token,) = tokens.read((away.folder / "keys" / SENT).read_bytes())
    assert (token.claims["sub"], token.claims["iss"]) == ("login1.t.test@flock.b.test", "b.test")
    assert token.scope == {"READ", "ADVERTISE_SCHEDD"}
    assert f"ask that pool's admin for {SENT}" in keys(home).stderr
    hand_over(home.folder / "keys/submit.login.token", home)
    assert "this pool's own TRUST_DOMAIN" in keys(home).stderr
    hand_over(away.folder / "keys/execute.work.token", home)
    assert "is not good for ADVERTISE_SCHEDD" in keys(home).stderr
    hand_over(away.folder / "keys" / SENT, home)
    assert keys(home).returncode == 0


def test_a_rotation_replaces_the_tokens_that_a_pool_signs_and_no_others(ends):
    home, away = ends
    before = (away.folder / "keys" / SENT).read_bytes()
    hand_over(away.folder / "keys" / SENT, home)
    assert keys(home).returncode == keys(home, "--rotate", "pool").returncode == 0
    assert (home.folder / "keys" / SAVED).read_bytes() == before
    rotated = keys(away, "--rotate", "pool")
    assert (rotated.returncode, f"Send {SENT}" in rotated.stdout) == (0, True)
    assert (away.folder / "keys" / SENT).read_bytes() != before


def test_why_leads_to_the_block(shop):
    shop.write(site(f"{TO}, {FROM}"))
    for host, option, field in (
        ("login1", "FLOCK_TO", TO),
        ("head1", "ALLOW_ADVERTISE_SCHEDD", FROM),
    ):
        assert field in call(shop.folder, "why", "site.hac", host, option).stdout


def test_a_plan_shows_the_list_and_the_token_and_restarts_nothing(shop):
    shop.build(site(TO))
    shop.write(site('to = ["cm.b.test", "cm.c.test"], from = "ap.b.test"'))
    plan = call(shop.folder, "plan", "site.hac", "--against", "./out").stdout
    for name in ("FLOCK_TO", "flock.c.test.pool owner", "ap.b.test@flock.t.test"):
        assert name in plan
    assert "restart" not in plan
