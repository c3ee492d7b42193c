"""Slurm's rules that depend on which host runs what, and those that must not."""

import textwrap

import pytest

from hacfg.checks.pages import pages
from hacfg.compiler import compile_site
from hacfg.rules.registry import slurm_rule, warning
from tests.support.sites import ROOT

SITE = """
site demo { os = debian13 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head[1-2] { address = 10.0.0.[1-2] } }
role login { hosts login1 }
role east { hosts e1 }
role west { hosts w1 }
on east + west { hardware = std }
storage shared { path = "/shared", mounted_on = head }
slurm { controllers = head, state = "/shared/slurm", nodes = east + west }
"""


def checked(shop, text, rule):
    compiled = compile_site(shop.write(SITE + text))
    assert compiled.deployment, compiled.findings
    return [each for each in compiled.findings if each.rule == rule]


def aborts(shop, version="24.11.5", accounting="hosts = head1", option="DenyQos = low"):
    text = f"""slurm {{
        version = "{version}"
        accounting {{ {accounting} }}
        partition all {{ nodes = east, {option} }}
    }}"""
    return checked(shop, text, "slurm-takeover-aborts")


@pytest.mark.parametrize("version", ["23.11.0", "23.11", "24.05", "24.11.5"])
def test_a_qos_list_aborts_these_releases_after_a_takeover(shop, version):
    (found,) = aborts(shop, version)
    assert (found.option, set(found.hosts)) == ("DenyQos", {"head1", "head2"})


@pytest.mark.parametrize("version", ["23.02", "24.11.6", "24.11", "25.05.0"])
def test_other_releases_do_not_abort(shop, version):
    assert not aborts(shop, version)


@pytest.mark.parametrize(
    ("accounting", "lost"),
    [
        ("hosts = head1", "slurmdbd on"),
        ("hosts = head", "slurmdbd's database on"),
        ("hosts = login1, StorageHost = head1", "slurmdbd's database on"),
        ("hosts = head, StorageHost = db", None),
        ("hosts = head, StorageBackupHost = db", None),
        ("hosts = head2", None),
        ("hosts = login1", None),
    ],
)
def test_the_abort_needs_accounting_to_go_down_with_the_primary(shop, accounting, lost):
    found = aborts(shop, accounting=accounting)
    assert [lost in each.message for each in found] == ([True] if lost else [])


@pytest.mark.parametrize(
    ("option", "count"), [("AllowQos = high", 1), ("AllowQos = ALL", 0), ("QOS = high", 0)]
)
def test_the_abort_needs_a_list_of_qos(shop, option, count):
    assert len(aborts(shop, option=option)) == count


def stops_accounting(shop, version="26.05", more="accounting { hosts = login1 }"):
    text = f'slurm {{ version = "{version}"\n{more} }}'
    return checked(shop, text, "slurm-takeover-stops-accounting")


@pytest.mark.parametrize(
    ("version", "count"), [("25.11", 0), ("26.05.0", 1), ("26.05.5", 1), ("26.05", 1)]
)
def test_only_26_05_stops_accounting_after_a_takeover(shop, version, count):
    found = stops_accounting(shop, version)
    assert [set(each.hosts) for each in found] == [{"head1", "head2"}] * count


def test_accounting_stops_only_if_there_is_some_and_a_backup(shop):
    assert not stops_accounting(shop, more="")
    alone = SITE.replace("controllers = head,", "controllers = head1,")
    site = shop.write(alone + 'slurm { version = "26.05", accounting { hosts = login1 } }')
    assert [each.rule for each in compile_site(site).findings] == ["no-partition"]


def test_accounting_stops_by_the_release_of_the_controllers(shop):
    more = 'accounting { hosts = login1 } }\non head { slurm_version = "25.11"'
    assert not stops_accounting(shop, more=more)


@pytest.mark.parametrize(
    ("script", "count"),
    [
        ((ROOT / "tests/real/drills/resume-accounting").read_text(), 0),
        ("#!/bin/sh\nkill -HUP $PPID\n", 0),
        ("#!/bin/sh\nip address add 10.0.0.3 dev eth0 # no scontrol reconfigure\n", 1),
    ],
)
def test_a_program_that_reconfigures_resumes_accounting(shop, script, count):
    shop.write(script, "program")
    more = """accounting { hosts = login1 }, SlurmctldPrimaryOnProg = "/opt/program" }
    file "/opt/program" { source = "program", hosts = head"""
    assert len(stops_accounting(shop, more=more)) == count


def test_the_page_shows_the_program_that_is_drilled():
    script = (ROOT / "tests/real/drills/resume-accounting").read_text()
    assert (
        textwrap.indent(script, "    ").rstrip() in pages()["slurm-takeover-stops-accounting"].text
    )


def test_a_rule_runs_once_for_hosts_with_the_same_files_and_names_them_all(shop):
    text = 'slurm { version = "24.11" }\non w1 { slurm_version = "24.05" }'
    deployment, versions = compile_site(shop.write(SITE + text)).deployment, []

    @slurm_rule
    def any_release(config):
        versions.append(config.version.text)
        yield warning(config.version.text, config.slurm.span)

    found = {
        (each.message, host) for each in any_release.on_files(deployment) for host in each.hosts
    }
    assert sorted(versions) == ["24.05", "24.11"]
    assert found == {("24.05", "w1"), ("24.11", "e1"), ("24.11", "head1"), ("24.11", "head2")}


def test_a_client_must_reach_the_nodes_too(shop):
    text = """network nat { inbound = false }
    on head + east + west { network = nat }
    slurm { version = "24.11", clients = login }"""
    assert [each.message for each in checked(shop, text, "host-unreachable")] == [
        "login1 cannot reach Slurm's controllers on `nat`",
        "login1 cannot reach Slurm's nodes on `nat`",
    ]


@pytest.mark.parametrize("address", ["127.0.1.1", "0.0.0.0", '"::"', '"::1"', "localhost4"])
def test_every_address_that_leads_to_the_caller_is_refused(shop, address):
    assert checked(
        shop,
        f'slurm {{ version = "24.11" }}\non e1 {{ address = {address} }}',
        "address-is-loopback",
    )


@pytest.mark.parametrize(
    ("bits", "outside"), [(22, ["x3"]), (24, ["x2", "x3"]), (25, ["x1", "x2", "x3"])]
)
def test_addresses_are_held_to_subnets_of_any_width(shop, bits, outside):
    text = f"""slurm {{ version = "24.11" }}
    network lan {{ subnet = 10.1.0.0/{bits} }}
    role extra {{ hosts x[0-3] }}
    on extra {{ network = lan, address = [10.1.0.1, 10.1.0.200, 10.1.3.1, 10.1.4.1] }}"""
    found = checked(shop, text, "address-outside-subnet")
    assert [host for each in found for host in each.hosts] == outside
