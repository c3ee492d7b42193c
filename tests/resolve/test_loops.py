"""What a loop means, and how its mistakes are told."""

import json
import random
import re
import shutil

import pytest

from hacfg.compiler import compile_site
from hacfg.diagnostics.formats import as_json
from hacfg.diagnostics.render import as_text
from tests.support.sites import HTCONDOR, ROOT, SLURM, TOPOLOGY, compiled_of
from tests.support.tables import NODES, SITE, save

CONF = "work/etc/slurm/slurm.conf"


def partitions(shop, loop, table=None):
    if table:
        save(shop, table, "t.csv")
    lines = shop.build(f"{SLURM}slurm {{\n{loop}\n}}").lines(CONF)
    return [it.partition("=")[2] for it in lines if re.match("PartitionName=(?!all)", it)]


def condor_lines(shop, body, table):
    save(shop, table, "t.csv")
    built = shop.build(f'{HTCONDOR}htcondor {{ for r in "t.csv" {{\n{body}\n}} }}')
    return "\n".join(data.decode() for name, data in built.snapshot().items() if "work/etc" in name)


def test_a_table_gives_what_its_rows_would_by_hand(shop):
    save(shop, NODES)
    tabled = shop.build(SITE).snapshot()
    loop = SITE[SITE.index("  for n") : SITE.index("}\nslurm")]
    like = "hardware = std, switch = leaf1, features = [avx, ib]"
    by_hand = f"""\
      hosts c[1-2] {{ {like}, address = 10.77.2.[1-2] }}
      hosts c3 {{ hardware = big, switch = leaf2, address = 10.77.2.3 }}
      hosts c10 {{ {like}, address = 10.77.2.10 }}
    """
    assert shop.build(SITE.replace(loop, by_hand)).snapshot() == tabled
    assert b"NodeName=c[1-2,10] NodeAddr=10.77.2.[1-2,10] " in tabled["head/etc/slurm/slurm.conf"]


def test_the_manual_s_examples_build(shop):
    page = (ROOT / "docs/tables.md").read_text(encoding="utf-8")
    table, *examples = re.findall(r"(?s)```\w+\n(.*?)```", page)
    save(shop, table.replace("10.10.1", "10.77.2"))
    site = (
        SLURM
        + "hardware icelake extends std {}\n"
        + "slurm { partition p { nodes = work, Default = true } }\n"
    )
    assert "PartitionName=up_to_7d " in shop.build(site + "".join(examples)).text(CONF)


def test_lists_ranges_and_constants_nest(shop):
    loop = """
      let times = [1h, 2d]
      for n in n[1-2] { for t in times { partition "${n}_${t}" { nodes = n, MaxTime = t } } }
      for p in [x] { partition p extends "n1_${first}" {} }
      let first = 1h
    """
    assert partitions(shop, loop) == [
        "n1_1h Nodes=n1 MaxTime=01:00:00",
        "n1_2d Nodes=n1 MaxTime=2-00:00:00",
        "n2_1h Nodes=n2 MaxTime=01:00:00",
        "n2_2d Nodes=n2 MaxTime=2-00:00:00",
        "x Nodes=n1 MaxTime=01:00:00",
    ]


def test_a_cell_takes_its_field_s_type_and_an_empty_one_is_left_out(shop):
    loop = """
      partition base { MaxTime = 1h, AllowGroups = staff }
      for r in "t.csv" { partition r.name extends r.like {
        nodes = r.nodes + r.more, MaxTime = r.time, AllowGroups += r.groups, Hidden = r.hidden
        TRESBillingWeights = "CPU=${r.cpu}"
      } }
    """
    table = "name;like;nodes;more;time;groups;hidden;cpu\n"
    table += "a;base;n[1,3] n4;;;x, y z;TRUE;2\nb;;n1;n2;2d;;;\n"
    assert partitions(shop, loop, table) == [
        "a Nodes=n[1,3-4] AllowGroups=staff,x,y,z Hidden=YES MaxTime=01:00:00"
        " TRESBillingWeights=CPU=2",
        "b Nodes=n[1-2] MaxTime=2-00:00:00",
    ]


def test_a_loop_goes_over_a_cell_that_is_a_list(shop):
    loop = 'for r in "t.csv" { for n in r.nodes { partition "${r.name}${n}" { nodes = n } } }'
    found = partitions(shop, loop, "name,nodes\np,n[1-2] n4\nq,\n")
    assert found == ["pn1 Nodes=n1", "pn2 Nodes=n2", "pn4 Nodes=n4"]


def test_an_empty_address_means_no_such_interface(shop):
    save(shop, "name,ib,gpus\nc1,10.9.0.1,2\nc2,,\n")
    site = """network ib { subnet = 10.9.0.0/16 }
      for n in "nodes.csv" { hardware "of_${n.name}" { cpus = 1, gpu a100 { count = n.gpus } } }
      role c { for n in "nodes.csv" { hosts n.name { interface ib { address = n.ib } } } }
    """
    site = compiled_of(shop.write(TOPOLOGY + site)).site
    assert [len(site.facts[host].interfaces) for host in ("c1", "c2")] == [1, 0]
    assert [len(each.gpus) for each in site.hardware[1:]] == [1, 0]


@pytest.mark.parametrize("cell", ["unset", "here", "${here}", "two words, } hosts x {", "a\\n"])
def test_a_cell_is_data(shop, cell):
    body = 'let here = there\ndefine A = r.x\ndefine B = "<${r.x}>"'
    text = condor_lines(shop, body, f'x\n"{cell}"\n')
    assert f"A = {cell}\n" in text
    assert f"B = <{cell}>\n" in text


def test_a_cell_may_be_an_expression(shop):
    text = condor_lines(shop, "START = r.start", 'start\n"Owner == ""ann"" || Cpus > 2"\n')
    assert 'START = Owner == "ann" || Cpus > 2\n' in text


@pytest.mark.parametrize(
    ("block", "statement", "cell"),
    [
        ("htcondor", "define A = r.x", "$(SEC_PASSWORD_FILE)"),
        ("htcondor", "define A = r.x", "$ENV(HOME)"),
        ("htcondor", "define A = r.x", "a\nALLOW_WRITE = *"),
        ("htcondor", 'verbatim "A = ${r.x}"', "a\nALLOW_WRITE = *"),
        ("htcondor", 'verbatim "A = ${r.x}\\nB = 1"', "a\\"),
        ("htcondor", "verbatim r.x", "ALLOW_WRITE = *"),
        ("slurm", "MailDomain = r.x", "a\nSlurmUser=root"),
        ("slurm", 'verbatim "MailDomain=${r.x}"', "a\nDisableRootJobs=NO"),
    ],
)
def test_a_cell_cannot_add_to_a_config(shop, block, statement, cell):
    save(shop, f'x\n"{cell}"\n', "t.csv")
    site = SLURM if block == "slurm" else HTCONDOR
    finding = shop.finding(f'{site}{block} {{ for r in "t.csv" {{\n{statement}\n}} }}')
    assert finding.severity == "error"
    assert finding.rule in ("wrong-type", "unwritable-value")


@pytest.mark.parametrize("value", ["r.x", '"${r.y}${r.x}"'])
def test_a_secret_in_a_cell_is_refused_and_never_shown(shop, value):
    save(shop, "x,y,z\nTr0ub4dor3x,a,$(B)\n", "t.csv")
    body = f'for r in "t.csv" {{ define DB_PASSWORD = {value}, define Z = r.z }}'
    findings = shop.findings(f"{HTCONDOR}htcondor {{ {body} }}")
    assert sorted(each.rule for each in findings) == ["secret-in-file", "wrong-type"]
    assert "Tr0ub4dor3x" not in "".join(map(as_text, findings))


def test_a_whole_number_may_end_in_a_decimal_zero(shop):
    loop = 'for r in "t.csv" { partition p { nodes = n1, PriorityTier = r.n } }'
    assert partitions(shop, loop, "n\n20.0\n") == ["p Nodes=n1 PriorityTier=20"]


def test_a_path_from_a_cell_is_relative_to_its_statement(shop):
    shop.write("name\nmotd\n", "tables/t.csv")
    shop.write("Welcome\n", "files/motd")
    body = 'file "/etc/${r.name}" { source = "files/${r.name}", hosts = login }'
    assert shop.build(f'{SLURM}for r in "tables/t.csv" {{ {body} }}').text("login/etc/motd")


def test_the_words_of_loops_are_still_free_as_names(shop):
    site = """
      let in = 3
      role for { hosts in1 { features = [for, override] } }
      group override { hosts = for }
      htcondor { define for = in, define override = 1, submit = override }
    """
    assert "for = 3" in str(shop.build(HTCONDOR + site).snapshot())


def test_a_file_may_be_included_in_a_loop(shop):
    shop.write("let time = 1h\npartition p { nodes = work, MaxTime = time }", "part.hac")
    found = partitions(shop, 'for p in [x, y] {\ninclude "part.hac"\n}')
    assert found == ["x Nodes=n[1-4] MaxTime=01:00:00", "y Nodes=n[1-4] MaxTime=01:00:00"]


@pytest.mark.parametrize(
    ("loop", "words"),
    [
        ('for x in [a, b] {\ninclude "${x}.hac"\n}', "read before any loop runs"),
        ("for x in [a, b] {\nlet y = x\n}", "one value in the whole site"),
        ("for x in [a, b] { for x in [c] {} }", "`x` is declared twice"),
        ("let x = 1\nfor x in [a] {}", "`x` is declared twice"),
        ("for x in work {}", "takes a table's path in quotes"),
        ("for x in n[3-1] {}", "counts down"),
        ('for x in "nodes.csv" { user x { uid = 5 } }', "uses no column"),
        ('for x in "node.csv" { user x.name { uid = 5 } }', "did you mean `nodes.csv`?"),
        ("for a in x[1-999] { for b in x[1-999] { for c in x[1-999] {} } }", "more than 1,000,000"),
    ],
)
def test_a_loop_s_own_mistakes(shop, loop, words):
    save(shop, NODES)
    assert words in shop.finding(TOPOLOGY + loop).prose


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("c2,std", "c2,sdt", 3),
        ("10.77.2.10", "10.77.2.300", 5),
        ("10.77.2.10", "10.78.2.10", 5),  # this and the next are found by rules
        ("10.77.2.10", "10.77.2.2", 5),
        ("c10,", "c2,", 5),
        ("c10,", "n1,", 5),
        ("c10,", ",", 5),
        ("c10,", "c*,", 5),
    ],
)
def test_a_bad_cell_is_shown_with_its_statement(shop, old, new, line):
    save(shop, NODES.replace(old, new))
    finding = shop.finding(SITE)
    (found,) = json.loads(as_json([finding]))["diagnostics"]
    assert (found["file"], found["line"]) == (str(shop.folder / "nodes.csv"), line)
    assert (found["statement"]["file"], found["statement"]["line"]) == (str(shop.site), 11)
    assert "hosts n.name" in as_text(finding)


def test_like_rows_with_one_bad_cell_are_all_shown(shop):
    save(shop, NODES.replace("std", "sdt"))
    finding = shop.finding(SITE)
    assert [span.position[0] for span in (finding.span, *finding.repeats)] == [2, 3, 5]


def test_a_finding_in_generated_text_goes_back_to_its_cell(shop):
    save(shop, "name,next\na,all\nb,gone\n", "t.csv")
    loop = 'for r in "t.csv" { partition r.name { nodes = work, Alternate = r.next } }'
    finding = shop.finding(f"{SLURM}slurm {{ {loop} }}")
    assert (finding.span.text, finding.statement.text) == ("gone", "r.next")


@pytest.mark.parametrize(
    "body",
    [
        "nodes = work, Alternat = r.name",
        "nodes = wrok",
        "MaxTime = r.time",
        "nodes = work, MaxTime = r.name",
        'nodes = work, MaxTime = "${r.time}x"',
        "nodes = work, Alternate = gone",
        'nodes = work, Alternate = "${gone}"',
    ],
)
def test_a_mistake_in_the_body_is_told_once(shop, body):
    names = [*(f"p{at}" for at in range(12)), "physics", "art"]
    save(shop, "name,time\n" + "".join(f"{it},{len(it)}h\n" for it in names), "t.csv")
    loop = f'for r in "t.csv" {{ partition r.name {{ {body} }} }}'
    assert shop.finding(f"{SLURM}slurm {{ {loop} }}").file == str(shop.site)


def test_many_bad_cells_make_few_findings(shop):
    save(shop, NODES + "".join(f"d{at},std,leaf1,1.2.3.4.{at},\n" for at in range(1200)))
    findings = shop.findings(SITE)
    assert [each.line for each in findings] == list(range(6, 16))
    assert "1,190 more findings" in findings[-1].message


def test_a_table_with_no_row_still_has_its_body_checked(shop):
    save(shop, NODES.partition("\n")[0])
    site = SITE.partition("slurm {")[0]
    assert shop.findings(site) == []
    assert "did you mean `hardware`" in shop.finding(site.replace("e = n.m", " = n.m")).prose


SERVERS = """
site t { domain = "t.test", os = debian13 }
for h in "hosts.csv" { role h.role { hosts h.name { features = h.role } } }
group chosen { hosts = head - h4 }
group marked { feature = head }
storage shared { path = "/shared", mounted_on = head }
slurm { version = "24.11", state = "/shared/state", nodes = work, %s }
htcondor { version = "24.0", managers = head, queue q { hosts = head, spool = "/shared/q" } }
"""


@pytest.mark.parametrize(
    ("controllers", "expected"),
    [
        ("controllers = head", "h3 h1 h4 h2"),
        ("controllers = chosen", "h3 h1 h2"),
        ("controllers = marked", "h3 h1 h4 h2"),
        ("controllers = h[1-3] - h2", "h1 h3"),
        ("controllers = h2 + head", "h2 h3 h1 h4"),
        ('for h in "hosts.csv" { controllers += h.name }', "h3 n1 h1 h4 h2"),
    ],
)
def test_the_first_row_is_the_primary(shop, controllers, expected):
    save(shop, "name,role\nh3,head\nn1,work\nh1,head\nh4,head\nh2,head\n", "hosts.csv")
    site = compile_site(shop.write(SERVERS % controllers), with_tree=False).site
    assert " ".join(site.slurm.controllers) == expected
    pool = site.htcondor
    assert pool.managers.hosts.names == pool.queues[0].hosts.names == ("h3", "h1", "h4", "h2")


def test_groups_of_servers_are_each_put_in_order_once(shop):
    save(shop, "name,role\nh4,head\nh1,head\nn1,work\n", "hosts.csv")
    groups = "".join(f"group g{at + 1} {{ hosts = g{at} + g{at} }}\n" for at in range(40))
    site = SERVERS % "controllers = g40" + groups
    compiled = compile_site(shop.write(site + "group g0 { hosts = head }"), with_tree=False)
    assert compiled.site.slurm.controllers.names == ("h4", "h1")
    assert shop.finding(site + "group g0 { hosts = head + g0 }").rule == "cycle"


def test_pools_to_flock_to_keep_the_order_of_the_rows(shop):
    save(shop, "x\nb.org\na.org\n", "t.csv")
    loop = 'htcondor { submit = login, flock { for r in "t.csv" { to += r.x } } }'
    assert "FLOCK_TO = b.org, a.org" in str(shop.build(HTCONDOR + loop).snapshot())


def test_htcondor_s_statements_keep_the_order_of_the_rows(shop):
    text = condor_lines(shop, "define LAST = r.x", "x\nb\nc\na\n")
    assert text.rpartition("LAST = ")[2].startswith("a\n")


SHUFFLED = """
network ib { subnet = 10.9.0.0/16 }
hardware big { cpus = 8, memory = 16GiB }
for n in "nodes.csv" {
  role n.role {
    hosts n.name {
      hardware = n.model, switch = n.rack, address = n.ip, features = n.features, os = n.os
      interface ib { address = n.ib }
    }
  }
}
group vector { feature = avx }
htcondor { version = "24.0", managers = head, submit = login, execute = condor }
htcondor { ALLOW_READ += condor + vector }
slurm {
  version = "24.11", controllers = head, state = "/shared/state", nodes = compute + cloud
  accounting { hosts = login, password_file = "/etc/slurm/dbpass.conf" }
  partition all { nodes = compute + cloud, Default = true }
  for lab in "labs.csv" {
    account lab.name { Fairshare = lab.share }
    qos "q_${lab.name}" { Priority = lab.share }
    partition lab.name { nodes = lab.nodes, AllowAccounts = lab.name, QOS = "q_${lab.name}" }
    AccountingStorageTRES += "license/${lab.name}"
    Licenses += lab.name
  }
  switch spine { switches = leaf[0-2] }
}
"""


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_changes_no_byte(shop, seed):
    chance = random.Random(seed)
    pick = chance.choice
    nodes = [
        f"{pick('cg')}{at},{('compute', 'cloud', 'condor')[at % 3]},{pick(['std', 'big'])},"
        f"leaf{at // 3 % 3},10.77.3.{at},{pick(['', 'avx', 'avx ssd'])},"
        f"{pick(['', 'el9'])},{pick(['', f'10.9.0.{at}'])}"
        for at in range(1, 40)
    ]
    nodes.append("r[1-4],compute,std,leaf0,10.77.4.[1-4],avx,,")
    labs = [f"lab{at},r{at % 4 + 1},{chance.randrange(1, 9)}" for at in range(12)]
    trees = []
    for _ in range(2):
        save(shop, "\n".join(["name,role,model,rack,ip,features,os,ib", *nodes]))
        save(shop, "\n".join(["name,nodes,share", *labs]), "labs.csv")
        trees.append(shop.build(TOPOLOGY + SHUFFLED).snapshot())
        shutil.rmtree(shop.output)
        chance.shuffle(nodes)
        chance.shuffle(labs)
    assert trees[0] == trees[1]
