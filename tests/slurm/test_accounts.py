"""QOS and accounts, from a site's blocks to their file, their findings and their plan."""

import subprocess

import pytest

import hacfg
from hacfg.compiler import compile_site
from hacfg.plan import plan, render
from hacfg.why import Inquiry
from tests.support.accounts import SITE, site
from tests.support.preflight import checks_of
from tests.support.sites import Workshop

FOREIGN = ('head1, password_file = "/etc/slurm/dbpass.conf"', '"db.example.org"')
LAB = """
qos short { MaxWall = 4h, GrpTRES = "cpu=8,mem=1G" }
account labs { Fairshare = 60, QOS += short }
account physics { parent = labs, Description = "x|y" }
partition lab { nodes = work, AllowAccounts = physics, QOS = short }
"""


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


def lines(built, name):
    return built.lines(f"{built.folders['head1']}/etc/slurm/{name}")


def test_the_file_has_parents_first_in_any_order_of_blocks(shop):
    blocks = [
        "account a10 { parent = Z }",
        "account a2 { parent = z, MaxJobs = unlimited, Shares = 3 }",
        "account Z { QOS += [b, A] }",
        "account root { MaxWall = 36h }",
        'qos b { GrpCPUs = 4, GrpMem = 1GiB, GrpTRES = "node=1", MaxTRES = unlimited }',
        'qos A { Description = "Bob\'s \\"best\\" # 1", MaxJobsPU = 2, Priority = unset }',
    ]
    built = shop.build(site("\n".join(blocks)))
    assert lines(built, "hacfg-accounts.conf") == [
        "ForCluster=t",
        "QosName=a Description=\"Bob's 'best' \\# 1\" MaxJobsPerUser=2",
        "QosName=b GrpTRES=cpu=4,mem=1024,node=1 MaxTRES=-1",
        "AccountName=root MaxWall=1-12:00:00",
        "AccountName=z QOS=+b,+a",
        "AccountName=a2 Parent=z Fairshare=3 MaxJobs=-1",
        "AccountName=a10 Parent=z",
    ]
    before = built.snapshot()
    assert shop.build(site("\n".join(reversed(blocks)))).snapshot() == before
    assert not hacfg.lint(built.root).diagnostics


def test_a_site_without_them_gets_nothing(shop):
    assert [path for path in shop.build(SITE).snapshot() if "accounts" in path] == []


@pytest.mark.parametrize(
    ("blocks", "derived"),
    [
        ("qos a {}, account b { Fairshare = 1, MaxJobs = unlimited }", []),
        ("qos a { MaxWall = 1h }", ["AccountingStorageEnforce=associations,limits"]),
        ("account a { QOS = normal }", ["AccountingStorageEnforce=associations,qos"]),
        ("qos a { Priority = 1 }", ["PriorityWeightQOS=10000"]),
        ("account a { Priority = 1 }", ["PriorityWeightAssoc=10000"]),
        ("account a { Fairshare = 2 }", ["PriorityWeightFairshare=10000"]),
        ("account a { Fairshare = 2 }, PriorityWeightFairshare = 7", ["PriorityWeightFairshare=7"]),
        (
            "account a {}, partition p { nodes = work, DenyAccounts = a }",
            ["EnforcePartLimits=ANY", "AccountingStorageEnforce=associations"],
        ),
    ],
)
def test_slurm_conf_gets_what_they_need(shop, blocks, derived):
    written = lines(shop.build(site(blocks)), "slurm.conf")
    assert [it for it in written if "Enforce" in it or "Weight" in it] == derived


UNDECLARED, MALFORMED = "account-or-qos-undeclared", "slurm-value-malformed"
NO_EFFECT = "account-option-without-effect"


@pytest.mark.parametrize(
    ("blocks", "rule", "marked"),
    [
        ("qos a {}, partition p { nodes = work, AllowQos = [a, b] }", UNDECLARED, "[a, b]"),
        ("qos a {}, partition p { nodes = work, DenyQos = b }", UNDECLARED, "b"),
        (
            "account a {}, partition p { nodes = work, AllowAccounts = [A, b] }",
            UNDECLARED,
            "[A, b]",
        ),
        ("account a { parent = b }", UNDECLARED, "b"),
        ("qos a {}, account x { DefaultQOS = b }", UNDECLARED, "b"),
        ("qos a {}, account x { QOS += b, DefaultQOS = a }", UNDECLARED, "b"),
        ("account a { parent = a }", "account-or-qos-cycle", "a"),
        ("account a {}, account root { parent = a }", "account-or-qos-cycle", "a"),
        ("qos a {}, qos A {}", "account-names-collide", "qos A"),
        ('account a { QOS = [normal, "+b"] }', "account-qos-refused", '[normal, "+b"]'),
        ("account a { DefaultQOS = b }, account c { parent = a }", "account-qos-refused", "b"),
        ('qos a { GrpTRES = "cpus=1" }', MALFORMED, "cpus=1"),
        ('qos a { GrpTRES = "mem=1.5G" }', MALFORMED, "mem=1.5G"),
        ('qos a { GrpTRES = "mem=4096K" }', MALFORMED, "mem=4096K"),
        ('qos a { GrpTRES = "cpu=1", GrpCPUs = 2 }', MALFORMED, "2"),
        ("qos a { GrpTRES = 64 }", MALFORMED, "64"),
        ('qos a { MaxTRES = "gres/gpu=1" }', "limit-on-untracked-tres", "gres/gpu=1"),
        ("qos a { MaxWall = 60 }", "invalid-value", "60"),
        ("qos a { Flags = DenyOnLimits }", "invalid-value", "DenyOnLimits"),
        ("qos a { Fairshare = 1 }", "unknown-option", "Fairshare"),
        ("account a { Parent = root }", "derived-option", "Parent"),
        ('qos a { Description = "a\\nb" }', "unwritable-value", "a\\nb"),
        ("qos a { MaxWall = 1h, MaxJobs = 1 }, AccountingStorageEnforce = qos", NO_EFFECT, "1"),
        ("qos a { Preempt = normal }", NO_EFFECT, "normal"),
        ("qos a { Priority = 5 }, PriorityType = priority/basic", NO_EFFECT, "5"),
        (
            "qos a {}, qos b {}, account x { QOS += a }\n"
            "partition p { nodes = work, AllowQos = [a, b] }",
            "qos-out-of-reach",
            "[a, b]",
        ),
    ],
)
def test_one_mistake_is_one_finding(shop, blocks, rule, marked):
    finding = shop.finding(site(blocks))
    assert (finding.rule, finding.span.text.strip('"')) == (rule, marked)


def test_verbatim_partitions_are_checked_too(shop):
    waiver = 'allow derived-option { options = [PartitionName], reason = "by hand" }\n'
    blocks = 'account a {}\nverbatim "PartitionName=p Nodes=n1 DenyAccounts=b"'
    assert shop.finding(waiver + site(blocks)).rule == UNDECLARED


def test_only_the_declared_kind_is_checked(shop):
    shop.build(site("qos a {}, partition p { nodes = work, AllowAccounts = any, QOS = NORMAL }"))


def test_the_qos_that_slurmdbd_makes_exists(shop):
    text = site("qos a {}, account x { DefaultQOS = base }")
    shop.build(text.replace("hosts = head1,", "hosts = head1, DefaultQOS = base,"))


@pytest.mark.parametrize(
    ("blocks", "marked"),
    [
        ('account a { Comment = "x" }', "Comment"),
        ("account A {}, partition p { nodes = work, AllowAccounts = A }", "A"),
    ],
)
def test_what_an_old_release_lacks(shop, blocks, marked):
    assert shop.finding(site(blocks).replace("24.11", "22.05")).span.text == marked


def test_the_tree_shows_them(shop):
    built = shop.build(site(LAB))
    row = "| `physics` | `labs` | `Description=x\\|y` | `normal`, `short` | `lab` |"
    assert row in built.text("README.md")
    assert "in_database account t labs physics" in str(checks_of(built.root, "head1"))
    subprocess.run(["sh", "-n", built.root / "accounts.sh"], check=True)


def test_why_leads_to_the_block(shop):
    inquiry = Inquiry(compile_site(shop.write(site(LAB))))
    (wall,) = inquiry.explain("head1", "MaxWall").answers
    assert (wall.scope, wall.value) == ("qos short", "04:00:00")
    parent = inquiry.explain("head1", "Parent").answers[-1]
    assert "parent = labs" in parent.origins[0].lines[0].text


def planned(shop, before, after):
    old = shop.build(before).root
    return plan(compile_site(shop.write(after)), shop.site, str(old))


def verbs(made):
    commands = (command for step in made.rollout for command in step.commands)
    return [it.removeprefix("hacfg step on ") for it in commands if it.startswith("hacfg step")]


def test_a_new_lab_is_in_the_database_before_any_daemon_changes(shop):
    more = "account bio { parent = labs }, partition bio { nodes = n1, AllowAccounts = bio }"
    made = planned(shop, site(LAB), site(LAB + more))
    assert [each.record for each in made.changes] == ["account bio", "partition bio"]
    assert verbs(made)[0] == "head1 apply-accounts"


def test_a_new_database_gets_them_before_the_controller_starts(shop):
    made = planned(shop, SITE.rpartition("slurm { accounting")[0], site(LAB))
    order = ("start slurmdbd", "install slurm , apply-accounts", "start slurmctld")
    assert [it for line in verbs(made) for it in order if it in line] == list(order)
    assert any("can no longer submit" in each.danger for each in made.changes)


def test_a_limit_on_a_new_tres_waits_for_the_controller(shop):
    licensed = site(LAB + 'Licenses = "m:9"')
    limit = 'slurm { AccountingStorageTRES += "license/m", qos few { GrpTRES = "license/m=1" } }'
    steps = verbs(planned(shop, licensed, licensed + limit))
    assert (steps[0], steps[-1]) == ("head1 apply-accounts -e", "head1 apply-accounts")


@pytest.mark.parametrize(
    ("old", "new", "said", "applies"),
    [
        ("MaxWall = 4h, ", "", "keeps MaxWall=04:00:00; `MaxWall = unlimited` would clear", False),
        ("account spare {}", "", "`sacctmgr delete account spare cluster=t` would remove", False),
        ("QOS += short", "QOS += normal", "the database keeps +short", True),
        ("parent = labs", "parent = spare", "its users and the accounts below it move", True),
        ("parent = labs, ", "", "it stays below labs in the database", False),
        ("cpu=8,mem=1G", "mem=1024M,CPU=8", "No change in effect", False),
    ],
)
def test_the_plan_says_what_stays(shop, old, new, said, applies):
    before = site(LAB + "account spare {}")
    made = planned(shop, before, before.replace(old, new))
    assert said in " ".join(render.as_text(made).split())
    assert ("head1 apply-accounts" in verbs(made)) == applies


def test_a_change_to_a_shared_qos_is_a_danger(shop):
    before = site(LAB).replace(*FOREIGN)
    made = planned(shop, before, before.replace("4h", "5h").replace("= 60", "= 61"))
    assert [each.name for each in made.changes if each.danger] == ["MaxWall"]
    assert verbs(made)[0] == "head1 apply-accounts -s short"
