"""What each host of a pool holds, and what the lists let it do."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from hacfg.deployment.htcondor.access_lists import Access
from hacfg.htcondor.security_policy import Policy
from tests.support.htcondor import effective
from tests.support.sites import HTCONDOR, TOPOLOGY, compiled_of

CASES = Path(__file__).with_name("cases")
POWERS = ("WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR", "CONFIG", "ADVERTISE_SCHEDD")
WORKER = "execute.work@daemons.t.test"
QUEUE = (
    'htcondor { queue q { hosts = head, spool = "/shared/q", auth_dir = "%s", clients = login } }\n'
)


def case(name):
    return (CASES / name / "site.hac").read_text(encoding="utf-8")


def secrets(built, host):
    listed = built.manifest["folders"][built.folders[host]].get("secrets", {})
    return {each["kind"]: each for each in listed.values()}


def policy(shop, site, host, daemon):
    configs = compiled_of(shop.write(site)).deployment.htcondor
    return Policy(next(each for each in configs if host in each.image.hosts), daemon)


def entries(policy, name):
    value = policy.get(name)
    return value.text.replace(",", " ").split() if value else []


def test_a_worker_holds_a_token_to_be_a_worker_and_no_more(shop):
    built = shop.build(case("worker-token"))
    (token,) = secrets(built, "n1").values()
    assert token["scope"] == ["READ", "ADVERTISE_MASTER", "ADVERTISE_STARTD"]
    assert token["file"] != secrets(built, "head1")["htcondor-token"]["file"]
    config = effective(built.root / "head")

    def admits(name):
        return any(fnmatchcase(token["identity"], each) for each in config.items_of(name))

    assert [level for level in POWERS if admits(f"ALLOW_{level}")] == []
    assert admits("ALLOW_ADVERTISE_STARTD")
    assert admits("ALLOW_ADVERTISE_MASTER")
    assert token["identity"].partition("@")[0] not in config.items_of("QUEUE_SUPER_USERS")


def test_every_role_and_mix_of_duties_has_a_token_of_its_own(shop):
    built = shop.build(
        HTCONDOR
        + """
        role gpu { hosts g1 }
        role desk { hosts w1 { os = windows }, hosts d1 {} }
        htcondor { submit = login + n1, execute += gpu + desk + head2 }
        """
    )
    tokens = {host: secrets(built, host)["htcondor-token"] for host in built.folders}
    assert {host: each["file"].removesuffix(".token") for host, each in tokens.items()} == {
        **dict.fromkeys(("head1", "head2"), "manager"),
        **dict.fromkeys(("n2", "n3", "n4"), "execute.work"),
        "n1": "submit-execute.work",
        "login1": "submit.login",
        "g1": "execute.gpu",
        "d1": "execute.desk",
        "w1": "windows-execute.desk",
    }
    config = effective(built.root / built.folders["head1"])
    for level in ("ADVERTISE_MASTER", "ADVERTISE_SCHEDD", "ADVERTISE_STARTD"):
        holders = {each["identity"] for each in tokens.values() if level in each["scope"]}
        assert set(config.items_of(f"ALLOW_{level}")) == holders


@pytest.mark.parametrize("host", ["head1", "n1"])
def test_the_policy_is_the_same_under_each_packaged_drop_in(shop, host):
    built = shop.build(case("packaged-optional-auth"))
    old, new = (
        {name: value for name, value in config.items() if name.startswith(("SEC_", "ALLOW_"))}
        for drop_in in ("recommended_v9_0", "recommended_v24_0")
        for config in [effective(built.root / built.folders[host], drop_in)]
    )
    assert old == new
    assert new["SEC_CLIENT_AUTHENTICATION"] == new["SEC_READ_AUTHENTICATION"] == "REQUIRED"


@pytest.mark.parametrize(
    "extra",
    [QUEUE % "/shared/a", QUEUE % "/shared/a" + "htcondor { auth = [fs_remote, idtokens] }"],
)
def test_fs_remote_proves_users_only(shop, extra):
    def levels(daemon):
        server = policy(shop, HTCONDOR + extra, "head1", daemon)
        return [level for level in ("READ", *POWERS) if "FS_REMOTE" in server.methods(level)]

    assert levels("SCHEDD") == ["READ", "WRITE"]
    assert levels("COLLECTOR") == levels("MASTER") == []
    schedd = policy(shop, HTCONDOR + extra, "head1", "SCHEDD")
    own = ["10.77.0.1", "10.77.0.2", "{:local_ips:}"]
    for level, places in (("WRITE", [*own, "10.77.0.9"]), ("ADMINISTRATOR", own), ("DAEMON", own)):
        assert {entry.host for _, entry in Access.of(schedd, level).entries()} == set(places)
    assert entries(schedd, "DENY_WRITE_SCHEDD") == [
        "condor@t.test/10.77.0.9",
        "root@t.test/10.77.0.9",
    ]


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [
        ("SEC_DEFAULT_AUTHENTICATION_METHODS = [FS, IDTOKENS]", False),
        ("SEC_DEFAULT_AUTHENTICATION_METHODS = [FS, IDTOKENS, FS_REMOTE]", True),
        ("SEC_DEFAULT_AUTHENTICATION_METHODS += [KERBEROS]", True),
    ],
)
def test_a_list_of_methods_that_the_site_replaces_gains_no_fs_remote(shop, line, is_kept):
    site = HTCONDOR + QUEUE % "/shared/a" + f"htcondor {{ {line} }}"
    assert ("FS_REMOTE" in policy(shop, site, "head1", "SCHEDD").methods("WRITE")) == is_kept
    assert ("FS_REMOTE" in policy(shop, site, "login1", "TOOL").methods("CLIENT")) == is_kept


def test_users_may_call_from_anywhere_if_only_their_hosts_mount_the_folder(shop):
    site = (
        HTCONDOR
        + 'storage auth { path = "/auth", mounted_on = head + login }\n'
        + QUEUE % "/auth/a"
    )
    assert entries(policy(shop, site, "head1", "SCHEDD"), "ALLOW_WRITE") == ["*@t.test"]


def test_a_restriction_of_the_sites_own_holds_at_the_schedd(shop):
    own = 'htcondor { ALLOW_ADMINISTRATOR = "ann@t.test", DENY_WRITE = "eve@t.test" }'
    schedd = policy(shop, HTCONDOR + QUEUE % "/shared/a" + own, "head1", "SCHEDD")
    assert [entry.text for _, entry in Access.of(schedd, "ADMINISTRATOR").entries()] == [
        "ann@t.test"
    ]
    assert Access.of(schedd, "WRITE").denial("eve@t.test")


@pytest.mark.parametrize(
    "auth", ["[fs, password]", "[munge]", "[fs, idtokens, munge]", "[kerberos]"]
)
def test_an_identity_that_workers_share_rules_from_the_managers_only(shop, auth):
    collector = policy(shop, HTCONDOR + f"htcondor {{ auth = {auth} }}", "head1", "COLLECTOR")
    for level in ("DAEMON", "NEGOTIATOR", "ADMINISTRATOR"):
        hosts = {entry.host for _, entry in Access.of(collector, level).entries()}
        assert hosts == {"10.77.0.1", "10.77.0.2", "{:local_ips:}"}
    assert "condor@t.test" in entries(collector, "ALLOW_ADVERTISE_STARTD")


@pytest.mark.parametrize(
    ("statement", "admitted"),
    [
        ('ALLOW_DAEMON += ["x@other.test"]', WORKER),
        ('ALLOW_DAEMON = ["condor@*", "x@other.test"]', WORKER),
        ('ALLOW_DAEMON = "condor@$(UID_DOMAIN)/10.77.0.0/16"', f"{WORKER}/10.77.0.0/16"),
        ("verbatim 'ALLOW_DAEMON = condor@t.test/10.77.0.0/16'", f"{WORKER}/10.77.0.0/16"),
    ],
)
def test_workers_join_from_where_the_site_admits_daemons(shop, statement, admitted):
    collector = policy(shop, HTCONDOR + f"htcondor {{ {statement} }}", "head1", "COLLECTOR")
    assert [e for e in entries(collector, "ALLOW_ADVERTISE_STARTD") if WORKER in e] == [admitted]


def test_a_list_that_leaves_out_a_roles_identity_is_an_error(shop):
    found = shop.finding(HTCONDOR + 'htcondor { ALLOW_ADVERTISE_STARTD = "condor@t.test" }')
    assert (found.rule, found.severity) == ("daemon-not-allowed", "error")
    assert WORKER in found.message


@pytest.mark.parametrize("daemon", ["[DEFRAG], DEFRAG_DRAINING_MACHINES_PER_HOUR = 1", "[STARTD]"])
def test_a_daemon_that_its_hosts_token_is_not_good_for_is_an_error(shop, daemon):
    found = shop.finding(
        HTCONDOR + f"htcondor {{ submit = login, on login {{ DAEMON_LIST += {daemon} }} }}"
    )
    assert (found.rule, found.severity) == ("daemon-not-allowed", "error")
    assert "the token of submit.login@daemons.t.test lacks it" in found.message


def test_without_the_lists_that_admit_roles_a_token_is_still_limited(shop):
    built = shop.build(HTCONDOR + "htcondor { ALLOW_ADVERTISE_STARTD = unset }")
    token = secrets(built, "n1")["htcondor-token"]
    assert (token["identity"], token["file"]) == ("condor@t.test", "execute.work.token")
    assert set(token["scope"]).isdisjoint(POWERS)


@pytest.mark.parametrize(("hosts", "rules"), [("w[1-2]", []), ("h1[0-1]", ["address-admits-all"])])
def test_hosts_without_a_domain_are_told_apart_or_refused(shop, hosts, rules):
    site = f"""
        site t {{ os = debian13 }}
        role head {{ hosts h1 }}
        role work {{ hosts {hosts} }}
        storage s {{ path = "/s", mounted_on = head + work }}
        htcondor {{
          version = "23.9", managers = head, execute = work
          queue q {{ hosts = head, spool = "/var/q", auth_dir = "/s/a" }}
        }}
    """
    assert sorted({each.rule for each in shop.findings(site) if each.severity == "error"}) == rules


def test_a_folders_name_does_not_follow_from_its_token(shop):
    site = TOPOLOGY.replace("role login", "role submit").replace("+ login", "+ submit")
    built = shop.build(
        site
        + 'htcondor { version = "24.0", managers = head, execute = work, submit = submit + n1 }'
    )
    assert sorted(built.manifest["folders"]) == ["head", "submit", "work", "work@submit"]


def test_another_sites_schedds_are_not_trusted_with_the_uid_domain(shop):
    site = HTCONDOR.replace(
        "managers = head", 'managers = "cm.other.test", UID_DOMAIN = other.test'
    )
    assert entries(policy(shop, site, "n1", "STARTD"), "TRUST_UID_DOMAIN") in ([], ["false"])


def test_the_listed_folders_are_those_that_the_daemons_use(shop):
    site = HTCONDOR + 'htcondor { LOCAL_DIR = "/srv" }'
    startd, listed = (
        policy(shop, site, "n1", "STARTD"),
        shop.build(site).manifest["folders"]["work"],
    )
    used = {startd.text(name) for name in ("SPOOL", "LOG", "EXECUTE", "RUN", "LOCK")}
    assert set(listed["directories"]) == used


def test_of_the_submit_hosts_only_the_dedicated_scheduler_has_the_signing_key(shop):
    more = "role ap { hosts ap[1-2] {} }\nhtcondor { submit = ap, parallel { scheduler = ap2 } }"
    built = shop.build(HTCONDOR + more)
    assert [host for host in ("ap1", "ap2") if "htcondor-pool-key" in secrets(built, host)] == [
        "ap2"
    ]
