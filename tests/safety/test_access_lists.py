"""HTCondor's access lists restrict what they say, or the build fails."""

import pytest

import hacfg
from hacfg.deployment.htcondor.access_lists import matches
from hacfg.htcondor.config import split
from tests.support import examples
from tests.support.examples import Example
from tests.support.htcondor import effective
from tests.support.sites import ROOT, TOPOLOGY

CASES = ROOT / "tests/safety/cases"
LOOSE, HOST_BASED = 'version = "23.9"', 'version = "24.0", auth = host_based'


def case(name):
    return (CASES / name / "site.hac").read_text(encoding="utf-8")


def pool(body, first='version = "24.0"'):
    return (
        TOPOLOGY
        + f"htcondor {{ {first}, managers = head1, submit = login, execute = work\n{body}\n}}\n"
    )


def severities(findings):
    return sorted({f"{each.severity} {each.rule}" for each in findings})


def lint(shop, text, version="24.0"):
    common = "use ROLE: Submit\nCONDOR_HOST = cm\nUID_DOMAIN = t.test"
    text = f"==> condor_config.local\n{common}\n{text}\n"
    return severities(examples.run(Example(True, {"htcondor": version}, text), shop))


def values(shop, site, host):
    built = shop.build(site)
    return effective(built.root / built.folders[host])


def is_listed(config, option, name):
    """These releases anchor no pattern at its end."""
    patterns = (
        each + "*" if "*" in each[:-1] and each[-1] != "*" else each
        for each in split(config[option])
    )
    return any(matches(pattern, name) for pattern in patterns)


def admits(config, level, name):
    deny = f"DENY_{level}" if config[f"DENY_{level}"] else "DENY_DEFAULT"
    return is_listed(config, f"ALLOW_{level}", name) and not is_listed(config, deny, name)


def test_deny_bare_user(shop):
    found = shop.findings(case("deny-bare-user"))
    assert severities(found) == ["error deny-matches-nobody", "warning allow-matches-nobody"]
    assert "mallory@p.example.org" in found[0].help


def test_suffix_match(shop):
    config = values(shop, case("suffix-match"), "m1")
    others = [
        "bigmem1.example.org",
        "m10.example.org",
        "m1.example.org.x.test",
        "m1.example.organic",
    ]
    for level in ("ADMINISTRATOR", "NEGOTIATOR", "DAEMON"):
        assert admits(config, level, "m1.example.org")
        assert not any(admits(config, level, name) for name in others)


def test_fs_remote_levels(shop):
    found = shop.finding(case("fs-remote-levels"))
    assert (found.rule, found.hosts) == ("fs-remote-release-skew", ("login1",))


@pytest.mark.parametrize(
    ("client", "server", "extra", "expected"),
    [
        ("24.0", "23.0", "", "warning"),
        ("24.12.22", "24.12.21", "", "warning"),
        ("25.0.12", "25.10", "", "warning"),
        ("25.11.1", "25.11.0", "", "warning"),
        ("24.0.22", "24.0.21", "auth = host_based", "error"),
        ("24.0.21", "24.0.22", "", None),
        ("25.10", "23.0", "", None),
        ("25.13", "24.0.22", "", None),
        ("24.0.22", "24.0.21", "auth = [fs, idtokens, munge]", None),
        ("24.0.22", "24.0.21", "on login { SEC_FS_ENFORCE_CHANNEL_BINDING = false }", None),
    ],
)
def test_release_skew(shop, client, server, extra, expected):
    site = case("fs-remote-levels").replace('"24.0.22"', "CLIENT").replace("24.0.21", server)
    found = shop.findings(site.replace("CLIENT", f'"{client}"') + f"htcondor {{ {extra} }}")
    grades = [each.severity for each in found if each.rule == "fs-remote-release-skew"]
    assert grades == ([expected] if expected else [])


def test_a_newer_host_that_does_not_submit_is_no_skew(shop):
    site = case("fs-remote-levels").replace("24.0.22", "24.0.21")
    assert shop.findings(site + 'on work { htcondor_version = "24.0.22" }') == []


def test_the_standby_of_a_queue_is_a_client(shop):
    queue = 'queue q { hosts = head, spool = "/shared/q", auth_dir = "/shared/a" }'
    site = pool(queue, 'version = "24.0.21"') + 'on head2 { htcondor_version = "24.0.22" }'
    site += '\nallow manager-not-redundant { reason = "one manager will do here" }'
    assert shop.finding(site).hosts == ("head2",)


@pytest.mark.parametrize(
    "entry",
    [
        "mallory",
        "mallory/*",
        "mallory@",
        "@staff",
        "mallory@elsewhere.test",
        "mallory@login1.t.test",
        "*@*.t.test",
        "*.lab.*.test",
        ".t.test",
        "n[1-2].t.test",
        "n1.t.test:9618",
        "<10.77.1.1:9618>",
        "10.77.*.*",
        "10.77.1.1-4",
        "10.77.1.300",
        "10.77.1/24",
        "10.77.1.0/33",
        "10.77.1.0/0.0.0.255",
        "fd00::/129",
    ],
)
def test_a_ban_of_nobody_is_an_error(shop, entry):
    assert severities(shop.findings(pool(f'DENY_WRITE = "{entry}"'))) == [
        "error deny-matches-nobody"
    ]


@pytest.mark.parametrize(
    "entry",
    [
        "mallory@t.test",
        "mallory@*",
        "guest*@t.test",
        "mallory@t.test/10.77.0.0/16",
        "unauthenticated@unmapped",
        "*/*.other.test",
        "*.guest.*",
        "head2",
        "old.example.com",
        "+banned",
        "10.9.*",
        "10.9.0.0/255.255.0.0",
        "fd00::/8",
        "fd00:1:*",
        "[fd00::1]",
    ],
)
def test_a_ban_that_holds_is_quiet(shop, entry):
    assert shop.findings(pool(f'DENY_WRITE = "{entry}"')) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("DENY_WRITE = [john.doe]", "warning deny-matches-nobody"),
        ('DENY_WRITE = "*@elsewhere.test"', "warning deny-matches-nobody"),
        ("SCHEDD.DENY_WRITE = [mallory]", "error deny-matches-nobody"),
        ("verbatim 'DENY_WRITE = mallory'", "error deny-matches-nobody"),
        ('define Banned = "mallory", DENY_WRITE = "$(Banned)"', "error deny-matches-nobody"),
        ('DENY_WRITE = "a@t.test", DENY_WRITE_SCHEDD = "b@t.test"', "error deny-list-replaced"),
        ('DENY_WRITE = "a@t.test", SCHEDD.DENY_WRITE = "b@t.test"', "error deny-list-replaced"),
        ("DENY_DAEMON = n1, DENY_ADVERTISE_STARTD = n2", "error deny-list-replaced"),
        ('DENY_DEFAULT = n1, DENY_WRITE = "b@t.test"', "error deny-list-replaced"),
        ('DENY_WRITE = "a@t.test", DENY_WRITE_SCHEDD = "$(DENY_WRITE), b@t.test"', None),
        ('DENY_DEFAULT = "a@t.test"', None),
        ('admins = [ann], DENY_WRITE = "ann@t.test"', "warning deny-leaves-other-levels"),
        ("DENY_WRITE = n1", "warning deny-leaves-other-levels"),
        ("DENY_WRITE = n1, DENY_DAEMON = n1", None),
        ("DENY_WRITE = work", None),
        ('HOSTDENY_WRITE = "x.other.test"', "error unknown-option"),
        ('DENY_OWNER = "a@t.test"', "error access-list-ignored"),
        ('ALLOW_OWNER = "a@t.test"', "warning access-list-ignored"),
        ("ALLOW_WRITE_SCHEDD = []", "error empty-list-falls-back"),
        ("ALLOW_WRITE_SCHEDD = work - work", "error empty-list-falls-back"),
        ("ALLOW_READ_COLLECTOR = []", "error empty-list-falls-back"),
        ("QUEUE_SUPER_USERS = []", "error empty-list-falls-back"),
        ("SEC_ADMINISTRATOR_AUTHENTICATION_METHODS = []", "error empty-list-falls-back"),
        ("ALLOW_CONFIG = []", None),
        ("ALLOW_ADMINISTRATOR = unset", "warning packaged-list-in-force"),
    ],
)
def test_restrictions(shop, body, expected):
    assert severities(shop.findings(pool(body))) == ([expected] if expected else [])


def test_a_user_cannot_be_banned_from_what_needs_no_name(shop):
    found = shop.finding(pool('DENY_ADMINISTRATOR = "ann@t.test"', HOST_BASED))
    assert (found.severity, found.rule) == ("error", "deny-needs-authentication")


@pytest.mark.parametrize(
    ("text", "version", "expected"),
    [
        ("DENY_WRITE = mallory", "24.0", ["warning deny-matches-nobody"]),
        ("DENY_WRITE = nobody", "24.0", ["error deny-matches-nobody"]),
        ("DENY_WRITE = 10.*.*.*", "24.0", ["error deny-matches-nobody"]),
        ("ALLOW_WRITE = *@t.test, cm, node7", "24.0", []),
        ("ALLOW_WRITE_SCHEDD =", "24.0", ["warning empty-list-falls-back"]),
        ("DENY_WRITE = 10.0.0.7", "23.9", ["error address-denies-all"]),
        ("DENY_WRITE = 10.0.0.7", "24.0", []),
        (
            "HOSTDENY_WRITE = 10.0.0.7",
            "24.0",
            ["error access-list-ignored", "warning unknown-option"],
        ),
        ("ALLOW_READ = 10.0.0.7/32", "23.9", ["warning address-admits-all"]),
    ],
)
def test_lint_has_the_same_rules(shop, text, version, expected):
    assert lint(shop, text, version) == expected


def test_host_sets_are_exact_where_an_address_is_not(shop):
    body = 'ALLOW_CONFIG = [n1, mon.other.test], DENY_CONFIG = "10.9.0.0/16", DENY_DAEMON = n2'
    config = values(shop, pool(body, LOOSE), "head1")
    assert config["ALLOW_CONFIG"] == "n1.t.test*, mon.other.test*"
    assert admits(config, "CONFIG", "mon.other.test")
    assert not admits(config, "CONFIG", "mon.other.test.x.test")
    assert not admits(config, "CONFIG", "n1.t.testing")
    assert config.items_of("DENY_DAEMON")[0] == "n2.t.test*"


def test_another_domain_of_the_site_may_go_on_after_the_managers(shop):
    far = 'role far { domain = "t.test.example.org", hosts head1x {} }\n'
    config = values(shop, far + pool("execute += far, auth = host_based", LOOSE), "head1")
    assert not is_listed(config, "DENY_DEFAULT", "head1x.t.test.example.org")


def test_a_pattern_of_the_sites_own_keeps_its_meaning(shop):
    config = values(
        shop, pool('ALLOW_CONFIG = "gate.lab*", FLOCK_TO = [far.other.test]', LOOSE), "n1"
    )
    assert admits(config, "CONFIG", "gate.lab2.t.test")
    assert config["FLOCK_TO"] == "far.other.test"


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ('ALLOW_READ += ["mon.other.test"]', "address-admits-all"),
        ("ALLOW_CONFIG = [10.77.0.1]", "address-admits-all"),
        ('ALLOW_CONFIG = "ann@t.test/10.77.0.1/32"', "address-admits-all"),
        ("DENY_WRITE = [10.9.0.1]", "address-denies-all"),
    ],
)
def test_what_has_no_exact_spelling_fails_the_build(shop, body, rule):
    assert severities(shop.findings(pool(body, LOOSE))) == [f"error {rule}"]


def test_hosts_with_no_domain_have_no_exact_spelling(shop):
    site = case("suffix-match").replace('domain = "example.org", ', "")
    assert "error address-admits-all" in severities(shop.findings(site))


def test_a_star_before_a_name_is_refused_where_it_matches_another_host(shop):
    site = case("suffix-match") + 'htcondor { ALLOW_ADMINISTRATOR = "*m1.example.org" }'
    assert severities(shop.findings(site)) == ["error pattern-matches-other-hosts"]


def test_an_execute_hosts_address_only_offers_slots(shop):
    config = values(shop, pool("", HOST_BASED), "head1")
    assert config.items_of("ALLOW_DAEMON") == ["head1.t.test", "10.77.0.9"]
    assert config.items_of("ALLOW_ADVERTISE_STARTD")[-1] == "10.77.0.0/16"
    assert config["ALLOW_ADVERTISE_SCHEDD"] == ""


def test_schedds_are_listed_by_address_where_that_is_exact(shop):
    hosts = "role ap { hosts ap[1-4] { address = 10.77.2.[1-4] } }\n"
    site = hosts + pool("submit += ap + head2", f"{LOOSE}, auth = host_based").replace(
        "managers = head1", "managers = login"
    ).replace("submit = login", "submit = head1")
    assert values(shop, site, "login1").items_of("ALLOW_DAEMON") == [
        "login1.t.test*",
        "10.77.0.0/31",
        "10.77.2.2/31",
        "ap1.t.test*",
        "ap4.t.test*",
        "head2.t.test*",
    ]


def test_a_sites_own_list_of_daemons_is_the_whole_of_it(shop):
    site = pool('ALLOW_DAEMON = ["10.77.0.0/23"]', HOST_BASED)
    assert values(shop, site, "head1")["ALLOW_ADVERTISE_STARTD"] == ""


def test_under_another_sites_managers_a_host_administers_itself_only(shop):
    site = (
        TOPOLOGY
        + f'htcondor {{ {LOOSE}, auth = host_based, managers = "cm.x.test", execute = work }}'
    )
    assert values(shop, site, "n1")["ALLOW_ADMINISTRATOR"] == "{:local_ips:}"


def test_a_generated_tree_lints_clean(shop):
    built = shop.build(case("suffix-match"))
    assert hacfg.lint(built.root / "head", htcondor_version="23.9").diagnostics == ()
