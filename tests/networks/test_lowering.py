"""What the files say when a scheduler talks on a further network."""

from fnmatch import fnmatchcase
from ipaddress import IPv6Address, IPv6Network

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hacfg
from hacfg.htcondor.network import _ipv6_wildcards
from tests.support.networks import (
    ACCOUNTING,
    BOTH,
    HOSTS,
    IPV6,
    LOGIN_LACKS_IT,
    N2_LACKS_IT,
    ON_OWN_NETWORKS,
    POOL,
    SLURM,
    TWO_HEADS,
    edited,
)
from tests.support.preflight import checks_of

NEWER = POOL.replace("23.9", "24.0")
SHARED = 'storage s { path = "/s", mounted_on = head }\nslurm { state = "/s/state" }\n'


def options(built, host):
    lines = built.lines(f"{built.folders[host]}/etc/condor/condor_config.local")
    return dict(line.split(" = ", 1) for line in lines if " = " in line)


def test_slurm_names_every_daemon_by_its_interface(shop):
    site = edited(HOSTS, TWO_HEADS) + SLURM + SHARED + ACCOUNTING + "slurm { configless = true }"
    built = shop.build(site, warnings=["database-not-redundant"])
    conf = built.lines("head/etc/slurm/slurm.conf")
    assert {
        "SlurmctldHost=head1(10.20.0.1)",
        "SlurmctldHost=head2(10.20.0.2)",
        "AccountingStorageHost=10.20.0.1",
        "AccountingStorageBackupHost=10.20.0.2",
    } <= set(conf)
    assert any("NodeAddr=10.20.1.[1-2]" in line for line in conf)
    assert "10.20.0.1:6817,10.20.0.2:6817" in built.text("work/etc/default/slurmd")
    # The database's grants go by the name that its callers had before.
    dbd = built.lines("head/etc/slurm/slurmdbd.conf")
    assert {"DbdAddr=10.20.0.1", "StorageHost=head1"} <= set(dbd)


def test_a_node_without_the_interface_keeps_its_own_address(shop):
    built = shop.build(edited(HOSTS, N2_LACKS_IT) + SLURM, warnings=["host-lacks-network"])
    assert "NodeAddr=10.20.1.1,10.10.1.2" in built.text("head/etc/slurm/slurm.conf")


def test_an_empty_cell_means_no_interface(shop):
    shop.write("name,ip,ib\nm1,10.10.2.1,10.20.2.1\nm2,10.10.2.2,\n", "more.csv")
    more = """role work {
      for n in "more.csv" { hosts n.name { address = n.ip, interface ib { address = n.ib } } }
    }\n"""
    built = shop.build(HOSTS + more + POOL)
    assert [built.folders[host] for host in ("m1", "m2")] == ["work@ib", "work"]


def test_an_interface_that_no_scheduler_uses_changes_no_installed_file(shop):
    def installed(text):
        return {path: it for path, it in shop.build(text).snapshot().items() if "/" in path}

    site = edited(HOSTS + BOTH, ON_OWN_NETWORKS)
    without = edited(site, LOGIN_LACKS_IT, N2_LACKS_IT)
    assert installed(site) == installed(without)


def test_ssh_keeps_to_the_own_address(shop):
    built = shop.build(HOSTS + BOTH)
    assert "10.20." not in built.text("inventory.yml") + built.text("clustershell.yaml")
    assert built.manifest["folders"]["work"]["interfaces"] == {"ib": {"n[1-2]": "10.20.1.[1-2]"}}


def test_a_pool_that_is_all_on_the_network_advertises_it(shop):
    node = options(shop.build(HOSTS + POOL), "n1")
    assert (node["CONDOR_HOST"], node["NETWORK_INTERFACE"]) == ("10.20.0.1", "10.20.*")
    assert "PRIVATE_NETWORK_NAME" not in node
    # `condor_status -pool head1` comes from the first network.
    assert node["ALLOW_READ"].startswith("10.10.0.0/16, 10.20.0.0/16")


def test_a_pool_that_is_partly_on_it_makes_it_private(shop):
    built = shop.build(edited(HOSTS, N2_LACKS_IT) + POOL)
    inside, outside = options(built, "n1"), options(built, "n2")
    assert (inside["CONDOR_HOST"], outside["CONDOR_HOST"]) == ("10.20.0.1", "head1.t.test")
    assert inside["NETWORK_INTERFACE"] == outside["NETWORK_INTERFACE"] == "10.10.*"
    assert inside["PRIVATE_NETWORK_INTERFACE"] == "10.20.*"
    assert inside["PRIVATE_NETWORK_NAME"] == options(built, "head1")["PRIVATE_NETWORK_NAME"]
    assert "PRIVATE_NETWORK_NAME" not in outside


@pytest.mark.parametrize(
    "pool",
    [
        POOL + 'htcondor { flock { to = "cm.other.test" } }',
        'htcondor { version = "24.0", network = ib, managers = "cm.other.test", submit = login }',
    ],
)
def test_another_pool_calls_on_the_own_network(shop, pool):
    schedd = options(shop.build(HOSTS + pool), "login1")
    assert schedd["NETWORK_INTERFACE"] == "10.10.*"
    assert schedd["PRIVATE_NETWORK_INTERFACE"] == "10.20.*"


@pytest.mark.parametrize(
    ("edits", "managers"), [((), "10.20.0.1"), ((N2_LACKS_IT,), "10.10.0.1, 10.20.0.1")]
)
def test_access_lists_have_the_addresses_from_which_hosts_call(shop, edits, managers):
    pool = NEWER + "htcondor { auth = host_based, DENY_DEFAULT = n1 }"
    node = options(shop.build(edited(HOSTS, *edits) + pool), "n2")
    assert node["ALLOW_NEGOTIATOR"] == managers
    assert node["DENY_DEFAULT"] == "n1.t.test, 10.20.1.1"


def test_ssl_is_told_the_name_behind_a_managers_address(shop):
    built = shop.build(HOSTS + NEWER + "htcondor { auth = [fs, idtokens, ssl] }")
    assert options(built, "n1")["COLLECTOR_HOST"] == "10.20.0.1:9618?alias=head1.t.test"


def test_a_role_gives_the_interface_to_hosts_with_no_address(shop):
    more = """role cloud { dynamic = true, interface ib {}, hosts c[1-2] {} }
    role desk { os = windows, hosts w1 { interface ib {} } }
    htcondor { execute += cloud + desk }"""
    built = shop.build(HOSTS + NEWER + more)
    assert (built.folders["c1"], built.folders["w1"]) == ("cloud", "desk")
    assert {options(built, host)["NETWORK_INTERFACE"] for host in ("c1", "w1")} == {"10.20.*"}


def test_ipv6_on_the_further_network(shop):
    built = shop.build(edited(HOSTS, *IPV6) + BOTH)
    assert "CommunicationParameters=EnableIPv6" in built.lines("head/etc/slurm/slurm.conf")
    assert options(built, "n1")["CONDOR_HOST"] == "[fd00:20::1]"


GROUPS = st.lists(st.sampled_from([0, 0, 1, 0x20, 0xFD00]), min_size=8, max_size=8)


@given(GROUPS, st.sampled_from([16, 48, 56, 64, 112, 120]))
def test_the_patterns_of_an_ipv6_subnet_match_each_of_its_addresses(groups, length):
    address = IPv6Address(":".join(f"{group:x}" for group in [0xFD00, *groups[1:]]))
    patterns = _ipv6_wildcards(IPv6Network((address, length), strict=False))
    assert any(fnmatchcase(str(address), pattern) for pattern in patterns)
    assert not any(fnmatchcase("fd01::1", pattern) for pattern in patterns)


@pytest.mark.parametrize("edits", [(), (LOGIN_LACKS_IT,), (TWO_HEADS,), (TWO_HEADS, N2_LACKS_IT)])
def test_lint_agrees(shop, edits):
    built = shop.build(edited(HOSTS, *edits) + POOL)
    assert hacfg.lint(built.root).diagnostics == ()
    assert hacfg.lint(built.root, site=shop.site).diagnostics == ()


def test_preflight_checks_the_interface_and_the_way_to_the_servers(shop):
    built = shop.build(edited(HOSTS, LOGIN_LACKS_IT) + SLURM, warnings=["host-lacks-network"])
    expected = {"interface fail ib 10.20.0.0/16", "route_to 10.20.0.1 10.20.0.0/16"}
    assert expected <= set(checks_of(built.root, "n1"))
    assert "route_to 10.20.0.1" in checks_of(built.root, "login1")


def test_the_readme_says_what_each_network_carries(shop):
    readme = shop.build(HOSTS + edited(BOTH, ("network = ib, managers", "managers"))).text(
        "README.md"
    )
    assert "| `ib` | `10.20.0.0/16` | `head`, `login`, `work` | Slurm |" in readme
    assert "| `mgmt` | `10.10.0.0/16` | `head`, `login`, `work` | ssh and HTCondor |" in readme
    assert "Slurm on ib" in readme


@pytest.mark.parametrize(
    ("address", "trusts"), [("10.20.0.9", True), ('"login1-ib.t.test"', False)]
)
def test_jobs_run_as_their_owners_whatever_reverse_dns_has(shop, address, trusts):
    built = shop.build(edited(HOSTS + POOL, ("10.20.0.9", address)))
    assert ("TRUST_UID_DOMAIN" in options(built, "n1")) == trusts
