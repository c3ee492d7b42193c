"""A restriction that a site writes for Slurm holds, or the build fails."""

import pytest

import hacfg
from tests.support.sites import ONE_CONTROLLER, ROOT

CASE = (ROOT / "tests/safety/cases/partition-open/site.hac").read_text(encoding="utf-8")
DATABASE = 'slurm { accounting { hosts = head, password_file = "/etc/slurm/dbpass.conf" } }\n'
CONF = "head/etc/slurm/slurm.conf"
NEEDS = {
    "AllowAccounts = [a]": "associations",
    "DenyAccounts = [a]": "associations",
    "AllowQos = [a]": "associations,qos",
    "DenyQos = [a]": "associations,qos",
    "QOS = a": "associations,limits",
    "QOS = a, AllowQos = [b]": "associations,limits,qos",
}


def site(partition, rest="", database=DATABASE):
    block = f"partition p {{ nodes = n1, {partition} }}"
    return f"{ONE_CONTROLLER}{database}slurm {{\n{block}\n{rest}\n}}"


def summaries(findings):
    return sorted(f"{each.severity} {each.rule}" for each in findings)


def enforcement(built, conf=CONF):
    pairs = dict(line.split("=", 1) for line in built.lines(conf))
    return pairs.get("AccountingStorageEnforce")


def test_partition_open(shop):
    found = {each.rule: (each.severity, each.line) for each in shop.findings(CASE)}
    assert found == {
        "access-list-misread": ("error", 23),
        "partition-without-nodes": ("warning", 24),
    }
    mended = "".join(s for s in CASE.splitlines(True) if "lab2" not in s and "lab3" not in s)
    assert enforcement(shop.build(mended), "ctl/etc/slurm/slurm.conf") == "associations"


@pytest.mark.parametrize("restriction", NEEDS)
def test_the_flags_follow_from_the_restrictions(shop, restriction):
    assert enforcement(shop.build(site(restriction))) == NEEDS[restriction]


@pytest.mark.parametrize("option", ["AllowAccounts = ALL", "AllowGroups = [g]", "DenyQos = []"])
def test_users_need_no_association_where_nothing_asks_for_one(shop, option):
    assert enforcement(shop.build(site(option))) is None


def test_the_site_can_add_to_the_flags(shop):
    built = shop.build(site("QOS = a", "AccountingStorageEnforce += safe"))
    assert enforcement(built) == "associations,limits,safe"


def test_verbatim_partitions_count_and_unused_defaults_do_not(shop):
    text = site(
        "Hidden = true",
        """verbatim '''
          PartitionName=DEFAULT allowaccounts=a
          PartitionName=v Nodes=n2
          PartitionName=DEFAULT QOS=a
        '''""",
    )
    waiver = 'allow derived-option { options = [PartitionName], reason = "test" }\n'
    built = shop.build(waiver + text, warnings=["default-line-without-effect"])
    assert enforcement(built) == "associations"


@pytest.mark.parametrize("restriction", list(NEEDS)[:5])
@pytest.mark.parametrize("flags", ["unset", "[]", "nosteps"])
def test_the_site_cannot_take_the_flags_away(shop, restriction, flags):
    findings = shop.findings(site(restriction, f"AccountingStorageEnforce = {flags}"))
    assert summaries(findings) == ["error restriction-not-enforced"]


@pytest.mark.parametrize("restriction", list(NEEDS)[:5])
def test_there_must_be_a_database(shop, restriction):
    assert summaries(shop.findings(site(restriction, database=""))) == [
        "error slurm-needs-accounting"
    ]


@pytest.mark.parametrize(
    ("partition", "rest", "wanted"),
    [
        ("QOS = a", "AccountingStorageEnforce = qos", "error restriction-not-enforced"),
        ("AllowQos = a", "AccountingStorageEnforce = limits", "error restriction-not-enforced"),
        ("QOS = a, DenyAccounts = b", "AccountingStorageEnforce = safe", None),
        ("QOS = a, DenyQos = b", "AccountingStorageEnforce = all", None),
        ("AllowQos = []", "", "error access-list-misread"),
        ('AllowAccounts = ""', "", "error access-list-misread"),
        ("DenyAccounts = ALL", "", "error access-list-misread"),
        ("DenyQos = all", "", "error access-list-misread"),
        ('DenyAccounts = "a, b"', "", "error access-list-misread"),
        ("AllowGroups = []", "", "warning access-list-misread"),
        ("AllocNodes = login - login1", "", "warning access-list-misread"),
        ("AllowAccounts = a, DenyAccounts = b", "", "error partition-deny-ignored"),
        ("AllowAccounts = ALL, DenyAccounts = b", "", None),
        ("AllowQos = [a, b], DenyQos = b", "", "error partition-deny-ignored"),
        ("AllowQos = a, DenyQos = b", "", "warning partition-deny-ignored"),
        ("MaxCPUsPerNode = 2", "SelectType = select/linear", "error cpu-limit-ignored"),
        ("MaxCPUsPerNode = unlimited", "SelectType = select/linear", None),
        ("Hidden = true", "partition a {}, partition b extends a { nodes = n2 }", None),
        (
            "Hidden = true",
            "partition a {}, partition b extends a {}",
            "warning partition-without-nodes",
        ),
    ],
)
def test_what_is_found(shop, partition, rest, wanted):
    assert summaries(shop.findings(site(partition, rest))) == ([wanted] if wanted else [])


def test_all_hosts_are_admitted_by_leaving_the_option_out(shop):
    assert "PartitionName=p Nodes=n1" in shop.build(site("AllocNodes = ALL")).lines(CONF)


def test_private_data_is_private_in_the_database_too(shop):
    built = shop.build(site("Hidden = true", "PrivateData = [jobs, usage]"))
    assert "PrivateData=jobs,usage" in built.lines("head/etc/slurm/slurmdbd.conf")


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("PartitionName=p AllowAccounts=a", "error restriction-not-enforced"),
        ("PartitionName=DEFAULT QOS=a\nPartitionName=p", "error restriction-not-enforced"),
        ("PartitionName=p AllowQos=a", "warning restriction-not-enforced"),
        ("AccountingStorageEnforce=2\nPartitionName=p QOS=a AllowAccounts=a", None),
        ("Include /elsewhere.conf\nPartitionName=p AllowAccounts=a", None),
        ('PartitionName=p AllowAccounts=""', "warning access-list-misread"),
        ("PartitionName=p AllocNodes=ALL", "error access-list-misread"),
        ("PartitionName=DEFAULT AllocNodes=ALL\nPartitionName=p", None),
    ],
)
def test_lint_shares_the_rules(shop, lines, wanted):
    start = "ClusterName=c\nSlurmctldHost=h\nAccountingStorageType=accounting_storage/slurmdbd\n"
    path = shop.write(f"{start}{lines} Default=YES\n", "slurm.conf")
    assert summaries(hacfg.lint(path, slurm_version="24.11").diagnostics) == (
        [wanted] if wanted else []
    )
