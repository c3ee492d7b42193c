"""What hacfg writes for HTCondor gives way to the site's options, and invents nothing."""

from fnmatch import fnmatchcase
from ipaddress import ip_network

import pytest

from tests.support.htcondor import effective
from tests.support.sites import HTCONDOR, QUEUE


@pytest.fixture
def line(shop):
    def line(site, host, name):
        built = shop.build(site)
        lines = built.lines(f"{built.folders[host]}/etc/condor/condor_config.local")
        return next(
            (each.partition(" = ")[2] for each in lines if each.startswith(f"{name} =")), None
        )

    return line


@pytest.mark.parametrize("prefix", [9, 16, 17, 22, 24, 25, 30])
def test_the_interface_patterns_cover_the_subnet_and_no_more(line, prefix):
    subnet = ip_network(f"10.128.0.0/{prefix}")
    site = f"""
        site t {{ domain = "t.test", os = debian13, network = lan }}
        network lan {{ subnet = {subnet} }}
        role all {{ hosts h1 }}
        htcondor {{ version = "24.0", managers = all, execute = all }}
    """
    patterns = line(site, "h1", "NETWORK_INTERFACE").split(", ")
    edges = [subnet[0] - 2, subnet[1], subnet[-2], subnet[-1] + 2]
    matched = [any(fnmatchcase(str(address), each) for each in patterns) for address in edges]
    assert matched == [False, True, True, False]


def test_ipv6_can_be_switched_on_beside_an_ipv4_subnet(line):
    site = HTCONDOR + "htcondor { ENABLE_IPV6 = true }"
    assert line(site, "n1", "NETWORK_INTERFACE") == "10.77.*, *:*"


@pytest.mark.parametrize(("counts", "cpus"), [("true", "4"), ("false", None)])
def test_a_site_that_counts_cores_only_is_not_overruled(line, counts, cpus):
    site = HTCONDOR + f"htcondor {{ COUNT_HYPERTHREAD_CPUS = {counts} }}"
    assert line(site, "n1", "NUM_CPUS") == cpus


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("SCHEDD_ARGS", "-f", "-f -p 9619"),
        ("SCHEDD_ARGS", "$(SCHEDD_ARGS) -f", "-p 9619 -f"),
        ("SCHEDD_ARGS", "-port 9700", "-port 9700"),
        ("COLLECTOR2_ARGS", "-f", "-f -sock collector2"),
    ],
)
def test_a_sites_arguments_keep_the_daemon_where_others_look_for_it(shop, name, given, expected):
    built = shop.build(HTCONDOR + QUEUE + f'htcondor {{ collectors = 1, {name} = "{given}" }}')
    assert effective(built.root / built.folders["head1"])[name] == expected
