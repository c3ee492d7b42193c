"""Each rule fires on a site that has its fault, and on nothing else there."""

import pytest

from tests.support.sites import HTCONDOR, QUEUE, SLURM, TOPOLOGY

CLOUD = "role cloud { dynamic = true, network = unset }\n"


def failing_over_in(site, time):
    return site.replace("os = debian13", f"os = debian13, failover = {time}")


CASES = [
    ("state-not-shared", SLURM.replace('state = "/shared/state", ', "")),
    ("state-not-shared", SLURM.replace("/shared/state", "/shared2/state")),
    ("state-not-shared", SLURM + 'storage inner { path = "/shared/state", mounted_on = head1 }'),
    ("spool-not-shared", HTCONDOR + QUEUE.replace("/shared/q", "/var/q")),
    ("auth-dir-not-shared", HTCONDOR + QUEUE.replace("/shared/a", "/tmp")),
    ("storage-not-redundant", SLURM.replace('"/shared",', '"/shared", served_by = head1,')),
    ("failover-too-short", failing_over_in(HTCONDOR, "29s")),
    ("failover-too-short", failing_over_in(SLURM, "10s")),
    ("database-not-redundant", SLURM + "slurm { accounting { hosts = head } }"),
    ("no-hosts", HTCONDOR.replace("managers = head", "managers = head - head")),
    ("needs-named-hosts", HTCONDOR + CLOUD + "htcondor { managers += cloud }"),
    ("needs-named-hosts", HTCONDOR + CLOUD + "htcondor { execute += cloud, auth = host_based }"),
    ("duty-clash", HTCONDOR + QUEUE + "htcondor { submit = head1 }"),
    ("duty-clash", HTCONDOR + 'htcondor { managers += "cm.other.test" }'),
    ("duty-clash", SLURM + "slurm { accounting { hosts = work } }"),
    ("unknown-node", SLURM + "slurm { partition p { nodes = login } }"),
    ("outside-duty", HTCONDOR + QUEUE + "htcondor { parallel { scheduler = q, hosts = login } }"),
    ("reaches-no-host", HTCONDOR + "htcondor { on login { START = true } }"),
    ("wrong-system", SLURM + "on login { os = windows }"),
    ("os-unknown", HTCONDOR.replace("os = debian13, ", "")),
    ("hardware-unknown", SLURM + "on n1 { hardware = unset }"),
    (
        "cpu-count-mismatch",
        SLURM.replace("cpus = 4", "cpus = 6, sockets = 2, cores_per_socket = 4"),
    ),
    ("gpu-count", TOPOLOGY + 'hardware h { gpu { count = 2, devices = "/dev/g[0-3]" } }'),
    ("gpu-count", TOPOLOGY + "hardware h { gpu {} }"),
    ("uid-unknown", HTCONDOR + "htcondor { run_as = bob }"),
    ("needs-newer-release", SLURM.replace("24.11", "23.02.7") + "slurm { auth = slurm }"),
    ("needs-newer-release", SLURM + "munge { listen_backlog = 512 }\non n1 { os = el9 }"),
    ("munge-socket-differs", SLURM + 'munge { on n1 { socket = "/run/s" } }'),
    ("daemon-not-allowed", HTCONDOR + 'htcondor { ALLOW_DAEMON = "bob@t.test" }'),
    ("host-named-twice", HTCONDOR + "role more { hosts N1 }"),
    ("file-clash", HTCONDOR + "role manifest.toml { hosts z }"),
    ("file-clash", HTCONDOR + "role Work { hosts z }"),
    (
        "slurm-accounting-on-loopback",
        SLURM + "slurm { AccountingStorageType = accounting_storage/slurmdbd }",
    ),
    ("port-clash", HTCONDOR + QUEUE + "htcondor { port = 9619 }"),
    ("reserved-name", SLURM.replace("partition all", "partition default")),
    ("no-partition", SLURM.replace("all { nodes = work, Default = true }", "all {}")),
]


@pytest.mark.parametrize(("rule", "site"), CASES, ids=[rule for rule, _ in CASES])
def test_a_fault_gets_its_rule(shop, rule, site):
    finding = shop.finding(site)
    assert finding.rule == rule
    assert finding.help
    assert finding.line


def test_the_shortest_failover_that_is_offered_builds(shop):
    assert shop.finding(failing_over_in(HTCONDOR, "5s")).help == "write `failover = 30s` or more"
    shop.build(failing_over_in(HTCONDOR + QUEUE, "30s"))
