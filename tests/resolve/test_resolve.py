"""Names, types and inheritance."""

import pytest

from hacfg.diagnostics import Report
from hacfg.resolve import resolve
from tests.support.sites import SLURM, TOPOLOGY, read_source


@pytest.fixture
def site_of(shop):
    def site_of(text):
        report = Report()
        site = resolve(read_source(shop.write(text)), report)
        assert list(report) == []
        return site

    return site_of


@pytest.mark.parametrize(
    ("line", "rule", "marked", "fix"),
    [
        ("hardwre big {}\non n1 { hardware = big }", "unknown-field", "hardwre", "`hardware`"),
        ("hardware h { memry = 1GiB }", "unknown-field", "memry", "`memory`"),
        ('storage s { pth = "/s", mounted_on = head }', "unknown-field", "pth", "`path`"),
        ("hardware h { memory 1GiB }", "unknown-field", "memory", "`memory = "),
        ("role r { hosts = z1 }\ngroup g { hosts = z1 }", "unknown-field", "hosts", "drop the `=`"),
        ("role r { address = 10.0.0.1 }", "unknown-field", "10.0.0.1", "`hosts` block"),
        ("network n extends lan {}", "unknown-field", "lan", "`hardware` and `partition`"),
        ("slurm { define X = 1 }", "unknown-field", "X", "`let`"),
        ("slurm { maxjobcount = 1 }", "unknown-field", "maxjobcount", "`MaxJobCount`"),
        ("ClusterName=x\nKillWait=3", "unknown-field", "ClusterName", "`hacfg import`"),
        ("slurm { MailProg=a,b=1 }", "unknown-field", "MailProg", "quotes"),
        ("hardware h { memory = 256G }", "wrong-type", "256G", "`256GiB`"),
        ("network n { inbound = True }", "wrong-type", "True", "`true`"),
        ("memory = 4", "unknown-field", "memory", "`let memory"),
        ("hardware h { memory = 5GB }", "wrong-type", "5GB", "`5GiB`"),
        ("hardware h { memory = 5M }", "wrong-type", "5M", "`5MiB`"),
        ("hardware h { memory = 4096 }", "wrong-type", "4096", "a unit"),
        ("hardware h { cpus = 3.9 }", "wrong-type", "3.9", "whole number"),
        ("hardware h { cpus = [1] }", "wrong-type", "[1]", "one value"),
        ("hardware h { cpus += 1 }", "wrong-type", "cpus", "`=`"),
        ("network n { inbound = no }", "wrong-type", "no", "`false`"),
        ("network n { subnet = 10.0.0.1/8 }", "wrong-type", "10.0.0.1/8", "`10.0.0.0/8`"),
        ("on n1 { os = debain12 }", "wrong-type", "debain12", "`debian12`"),
        ("on n1 { address = 10.0.0.256 }", "wrong-type", "10.0.0.256", "0-255"),
        ("on n1 { address = 10.0.0.01 }", "wrong-type", "10.0.0.01", "leading 0"),
        ("role r { hosts z[5-2] }\ngroup g { hosts = z3 }", "wrong-type", "z[5-2]", "counts down"),
        ("role r { hosts z[1-99999999] }", "wrong-type", "z[1-99999999]", "more than"),
        (f"role r {{ hosts {'z' * 254} }}", "wrong-type", "z" * 254, "253 characters"),
        ('role "../x" {}', "wrong-type", '"../x"', "letters"),
        ('storage s { path = "/a/../b", mounted_on = n1 }', "wrong-type", '"/a/../b"', "`..`"),
        ("group g { hosts = wrok }", "unknown-name", "wrok", "`work`"),
        ("group g { hosts = work-n1 }", "unknown-name", "work-n1", "`work - n1`"),
        ("group g { hosts = n[01-02] }", "unknown-name", "n[01-02]", "range"),
        ("on n1 { network = lann }", "unknown-name", "lann", "`lan`"),
        ("hardware h extends stdd {}", "unknown-name", "stdd", "`std`"),
        ('let dir = "/x"\nlet a = "${dri}"', "unknown-name", "${dri}", "`dir`"),
        ("role r { hosts n[4-5] }", "duplicate-name", "n[4-5]", "keep one"),
        ("role r { hosts z[1-3,2] }", "duplicate-name", "z[1-3,2]", "keep one"),
        ("role n1 { hosts z1 }", "duplicate-name", "role n1", "rename"),
        ("let work = 1", "duplicate-name", "work", "rename"),
        ("site other {}", "duplicate-name", "site other", "join"),
        ("slurm { partition all { nodes = n1 } }", "duplicate-name", "partition all", "rename"),
        ('slurm { state = "/shared/x" }', "duplicate-key", "state", "keep one"),
        ("slurm { KillWait = 1 }\nslurm { Killwait = 2 }", "duplicate-key", "Killwait", "keep one"),
        ("on n[1-2] { os = el9 }\non n[2-3] { os = el8 }", "duplicate-key", "el8", "subset"),
        ("on n1 { os = el9 }\non n1 { os = el8 }", "duplicate-key", "el8", "subset"),
        ("on n[1-2] { address = 10.0.0.1 }", "count-mismatch", "10.0.0.1", "one for each"),
        ("user u", "missing-field", "user u", "`uid = "),
        ("allow state-not-shared {}", "missing-field", "allow state-not-shared", "`reason = "),
        ("hardware {}", "missing-field", "hardware", "`hardware std`"),
        ("let a = b\nlet b = [a]", "cycle", "a", "of its own"),
        ("hardware a extends b {}\nhardware b extends a {}", "cycle", "a", "drop one"),
        ("group a { hosts = b }\ngroup b { hosts = a }", "cycle", "a", "name the hosts"),
        ("hardware h {}\non std { hardware = h }", "cycle", "std", "their role"),
        ('include "site.hac"', "cycle", '"site.hac"', "delete"),
        ('include "site.hax"', "unreadable-file", '"site.hax"', "`site.hac`"),
        ('include "racks/*.hac"', "empty-include", '"racks/*.hac"', "relative"),
    ],
)
def test_a_mistake_gets_one_message(shop, line, rule, marked, fix):
    finding = shop.finding(SLURM + line + "\n")
    assert (finding.rule, finding.span.text) == (rule, marked)
    assert fix in finding.help


def test_one_run_reports_every_mistake_once(shop):
    findings = shop.findings(
        SLURM
        + """
        hardware a { memory = 5GB, cpus = many }
        hardware b extends a {}
        group g { hosts = [n8, n9] }
        slurm {
          partition base { MaxTime = 60 }
          partition p extends base { nodes = g }
          partition q extends base { nodes = wrok }
          KillWiat = 1
        }
        htcondor { version = "24.0", managers = head, STRAT = true }
        """
    )
    marked = [finding.span.text for finding in findings]
    assert marked == ["5GB", "many", "n8", "n9", "60", "wrok", "KillWiat", "STRAT"]


def test_constants_cannot_fill_the_memory(shop):
    doublings = "".join(f"let c{n + 1} = [c{n}, c{n}]\n" for n in range(60))
    assert "grows past" in shop.findings(SLURM + "let c0 = n1\n" + doublings)[0].message


@pytest.mark.parametrize(
    ("expression", "hosts"),
    [
        ("[n3, head, n1]", "n3 head1 head2 n1"),
        ("work - n[2-3] + n2", "n1 n4 n2"),
        ("(work + head) & (n2 + head1)", "n2 head1"),
        ("std", "n1 n2 n3"),
        ("big", "n4"),
        ('"${prefix}[1-2]"', "n1 n2"),
        ("pair - n1", "n2"),
    ],
)
def test_host_sets(site_of, expression, hosts):
    site = site_of(
        TOPOLOGY
        + f"group g {{ hosts = {expression} }}\n"
        + "hardware big extends std {}\non n4 { hardware = big }\n"
        + "let prefix = n\nlet pair = n[1-2]\n"
    )
    assert list(site.named_sets["g"]) == hosts.split()


def test_facts_go_from_site_to_role_to_hosts_to_the_narrowest_on(site_of):
    site = site_of(
        """
        site s { os = debian12, features = [base] }
        on b[2-3] { os = el10 }
        role a { hosts a1 }
        role b {
          os = rocky8
          features += [more]
          hosts b[1-3] { os = alma9 }
          hosts b4 { features = [only] }
        }
        role b { hosts b5 { features = unset } }
        on b3 { os = sles15, features += [last] }
        """
    )
    facts = {host: site.facts[host] for role in site.roles for host in role.hosts}
    assert {host: (each.os.name, each.features) for host, each in facts.items()} == {
        "a1": ("debian12", ("base",)),
        "b1": ("el9", ("base", "more")),
        "b2": ("el10", ("base", "more")),
        "b3": ("sles15", ("base", "last", "more")),
        "b4": ("el8", ("only",)),
        "b5": ("el8", ()),
    }


def test_addresses_pair_with_hosts_in_order(site_of):
    site = site_of(
        """
        site s {}
        role r {
          hosts r[1-2]n[1-2] { address = 10.0.[1-2].[7-8] }
          hosts [b, a] { address = [fd00::11, a-ib] }
          hosts c[1-3] - c2 { address = 10.0.9.[1-3] - 10.0.9.2 }
        }
        """
    )
    assert site.addresses == {
        "r1n1": "10.0.1.7",
        "r1n2": "10.0.1.8",
        "r2n1": "10.0.2.7",
        "r2n2": "10.0.2.8",
        "b": "fd00::11",
        "a": "a-ib",
        "c1": "10.0.9.1",
        "c3": "10.0.9.3",
    }


def test_extends_overlays_fields_and_like_blocks(site_of):
    site = site_of(
        """
        site s {}
        hardware c extends b { gpu 2080ti { count = 8 }, gpu t4 { count = 1 } }
        hardware a { cpus = 4, memory = 1.5GiB, gpu 2080ti { count = 2, Flags = nvidia_gpu_env } }
        hardware b extends a { cpus = unset, sockets = 2, cores_per_socket = 3 }
        """
    )
    c = site.hardware[0]
    assert (c.cpus, c.cpu_count, c.memory_mib) == (None, 6, 1536)
    assert [(g.type, g.count, len(g.options)) for g in c.gpus] == [("2080ti", 8, 1), ("t4", 1, 0)]


def test_a_role_may_be_named_after_its_only_host(site_of):
    assert list(site_of("site s {}\nrole db { hosts db }").named_sets["db"]) == ["db"]


def test_a_network_may_share_its_name_with_a_constant(site_of):
    site = site_of(
        "let lan = 10.0.0.0/8\nnetwork lan { subnet = lan }\n"
        "site s { network = lan }\nrole r { hosts a }"
    )
    assert str(site.facts["a"].network.subnet) == "10.0.0.0/8"


def test_a_staging_site_is_a_few_constants_and_an_include(shop, site_of):
    shop.write(
        """
        site name { domain = "${name}.test" }
        role r { include "${racks}/*.hac" }
        """,
        "common/base.hac",
    )
    shop.write("hosts second", "common/small/b.hac")
    shop.write("hosts first", "common/small/a.hac")
    site = site_of('include "common/base.hac"\nlet name = staging\nlet racks = small')
    assert (site.name, site.domain) == ("staging", "staging.test")
    assert list(site.roles[0].hosts) == ["first", "second"]
