"""Each text option of Slurm's has a grammar, and one checker serves `lint` and sites."""

import time
import tomllib

import pytest

import hacfg
from hacfg.slurm import grammars
from hacfg.slurm.tables import CATALOG
from tests.support.refusals import files_of

RULE = "slurm-value-malformed"
DBD = "AccountingStorageType=accounting_storage/slurmdbd\n"


def entries():
    document = tomllib.loads(CATALOG.path.read_text(encoding="utf-8"))
    return [spec for name in document if name != "newest" for spec in CATALOG.table(name).values()]


def test_every_text_option_has_a_grammar_or_is_marked_free():
    texts = [each for each in entries() if each.type in ("string", "list", "path")]
    assert len(texts) > 150
    assert [each.name for each in texts if not each.grammar] == []
    assert {each.grammar for each in entries()} - {None} <= set(grammars.names())


@pytest.mark.parametrize("name", grammars.names())
def test_a_grammar_is_sound(name):
    form = grammars.grammar(name)
    is_named = any(each.grammar == name for each in entries())
    for check in form.checks:
        assert bool(check.then) != bool(check.refused_by), check
        demands = (check.must, check.never, check.within, check.once, check.rises_by is not None)
        assert any(demands), check
        assert check.fix or form.example or not is_named, check
        if form.example and not check.given:
            assert check.first_failure(form.example) is None, check


def test_no_pattern_is_slow_on_a_long_value():
    pieces = ("a", "1", "1-", "1.", "a:", ":1", "[", "[1,", "(", "/a,", "%n", ", ", "cores,", "=")
    checks = {(it.items, it.when, it.must, it.never): it for it in every_check()}.values()
    for text in (piece * (10_000 // len(piece)) + "\0" for piece in pieces):
        for check in checks:
            start = time.process_time()
            check.first_failure(text)
            assert time.process_time() - start < 0.1, (text[:9], check)


def every_check():
    return [check for name in grammars.names() for check in grammars.grammar(name).checks]


def found(shop, text, version="24.11"):
    for name, lines in files_of("slurm", text).items():
        shop.write(lines, f"host/etc/slurm/{name}")
    result = hacfg.lint(shop.folder / "host", slurm_version=version)
    return [f"{it.severity}: {it.message}" for it in result.diagnostics if it.rule == RULE]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SlurmctldPort=6820-6817", "error: `SlurmctldPort` is not a port or a rising range"),
        ("SlurmctldPort=6817,6818", "error: `SlurmctldPort` is not a port"),
        ("SlurmctldHost=ctl2(10.0.0.1", "error: `SlurmctldHost` has parentheses"),
        ("SlurmctldHost=ctl2(10.0.0.256)", "error: `10.0.0.256` in `SlurmctldHost` has a number"),
        ("SlurmctldHost=ctl[2-3]", "error: `SlurmctldHost` is not one host's name"),
        ("AccountingStorageHost=db:6819", "error: `AccountingStorageHost` is not one host's"),
        ("NodeName=x[1-9] NodeAddr=10.0.0.[250-258]", "error: `NodeAddr` has a number above"),
        ("NodeName=x[1-2] NodeAddr=a;b", "error: `NodeAddr` has a sign"),
        ("NodeName=x Port=0", "error: `Port` is not a port"),
        ("NodeName=x Gres=gpu:2080ti", "error: `Gres` does not end in a count"),
        ("NodeName=x Gres=nic:1,gpu:2:a100", "error: `gpu:2:a100` in `Gres` has its count before"),
        ("NodeName=x Gres=gpu=2", "error: `Gres` is not `name:type:count`"),
        ("NodeName=x CPUs=8 CpuSpecList=3-1", "error: `CPUSpecList` is not a number or a rising"),
        ("NodeName=x Features=a;b", "warning: `Features` has a space, a `;`"),
        ("PartitionName=p TRESBillingWeights=gpu=2", "error: `TRESBillingWeights` does not start"),
        ('PartitionName=p TRESBillingWeights="CPU=1, Mem=1G"', "error: ` Mem=1G` in"),
        ("PartitionName=p TRESBillingWeights=Mem=1G;CPU=1", "warning: `TRESBillingWeights` has m"),
        ("PartitionName=p AllowGroups=ALL,adm", "warning: `AllowGroups` has `ALL` beside"),
        (DBD + "PartitionName=p QOS=a,b", "error: `QOS` names more than one"),
        ("PriorityWeightTRES=cpu", "error: `PriorityWeightTRES` has no number"),
        (DBD + "AccountingStorageTRES=gpu", "error: `AccountingStorageTRES` is no kind of TRES"),
        (DBD + f"ClusterName={'c' * 41}", "error: `ClusterName` has more than 40"),
        ("StateSaveLocation=state", "error: `StateSaveLocation` is not an absolute path"),
        ("SlurmctldLogFile=/var/log/%h.log", "warning: `SlurmctldLogFile` has `%n` or `%h`"),
        ("SlurmdLogFile=/var/log/%N.log", "warning: `SlurmdLogFile` has a pattern other than"),
        ('HealthCheckProgram="/usr/sbin/nhc -a"', "error: `HealthCheckProgram` has arguments"),
        ("PrologSlurmctld=/a\nPrologSlurmctld=b\nPrologSlurmctld=/c", "error: `PrologSlurmctld`"),
        ("JobCompType=jobcomp/script\nJobCompLoc=done.sh", "error: `JobCompLoc` is not an abs"),
        ("MpiParams=ports=13000-12000", "warning: `ports` in `MpiParams` is not a rising"),
        ("SlurmctldParameters=conmgr_threads=1", "error: `conmgr_threads` in"),
        ("TaskPluginParam=Cores,Verbose,Threads", "error: `TaskPluginParam` has more than one"),
        ("JobAcctGatherFrequency=tasks=30", "warning: `JobAcctGatherFrequency` is not `task`"),
        ("AuthInfo=/run/munge/other,ttl=60", "warning: `AuthInfo` has a bare path"),
        ("SchedulerParameters=bf_window=1,BF_window=2", "warning: `BF_window=2` in `Sched"),
        ("Prolog=~/prolog.sh", "error: `Prolog` starts with `~`"),
        ("RequeueExit=1;2", "error: `RequeueExit` is not an exit code"),
        ("SuspendExcNodes=n[1,3]:1", "error: `SuspendExcNodes` has a count, and a comma"),
        ("==> slurmdbd.conf\nStorageLoc=slurm-db", "warning: `StorageLoc` is a name that SQL"),
        ("==> gres.conf\nName=gpu File=/dev/nvidia*", "error: `File` has a wildcard"),
        ("==> gres.conf\nName=gpu File=/dev/nvidia[3-0]", "error: `[3-0]` in `File` has a range"),
        ("==> gres.conf\nName=gpu MultipleFiles=/dev/a", "error: `MultipleFiles` names only one"),
        ("==> gres.conf\nName=gpu File=/dev/a Links=0,1", "warning: `Links` does not have `-1`"),
        ("==> gres.conf\nName=lic Count=1.5G", "error: `Count` is not a whole number"),
    ],
)
def test_a_malformed_value(shop, text, expected):
    [finding] = found(shop, text)
    assert finding.startswith(expected)


def test_well_formed_values(shop):
    text = """
        SlurmctldHost=ctl2,ctl3(fd00::2)
        StateSaveLocation=replaced
        StateSaveLocation=/var/spool/slurmctld
        Prolog=prolog.d/*
        Licenses=matlab=10;ansys,x@db:2
        AuthInfo=/run/munge/munge.socket.2
        PriorityType=priority/basic
        PriorityWeightTRES=unread
        JobAcctGatherFrequency=10,energy=1
        NodeName=x Gres=gpu:1g.5gb:7(S:0,1),gpu:3090:2,bw:no_consume:4G,mic NodeAddr=fe80::1%ib0
        NodeName=y[1-3] Port=[7001-7002,7005]
        PartitionName=p TRESBillingWeights="cpu=1e0,mem=.25GB,GRES/gpu:a100=2" QOS=a,b
        ==> gres.conf
        Name=gpu File=/dev/nvidia[0,2-3],/dev/nvidia7 Cores=[0-7,16-23] Links=2,-1,0
    """
    assert found(shop, text.replace("        ", "")) == []


def test_a_form_may_depend_on_the_release(shop):
    assert found(shop, "Prolog=prolog.sh", "23.11") == []
    assert found(shop, "Prolog=prolog.sh", "23.02") == ["error: `Prolog` is not an absolute path"]


def test_an_error_needs_every_plausible_release(shop):
    assert found(shop, "Licenses=a:b", None)[0].startswith("error")
    assert found(shop, "PrologSlurmctld=a", None)[0].startswith("error")
    assert found(shop, "Licenses=a=b", None)[0].startswith("warning")


@pytest.mark.parametrize(
    "part",
    [
        'Licenses = "matlab:ten"',
        "verbatim 'Licenses=matlab:ten'",
        "verbatim 'NodeName=DEFAULT TRESWeights=matlab:ten'",
    ],
)
def test_a_site_gets_the_finding_at_its_own_text(shop, part):
    site = f"""
        site t {{ domain = "t.test", os = debian13 }}
        role head {{ hosts head1 {{ address = 10.77.0.1 }} }}
        hardware std {{ cpus = 4, memory = 4GiB }}
        role work {{ hardware = std, hosts n1 {{ address = 10.77.1.1 }} }}
        allow derived-option {{ reason = "a line in its native spelling" }}
        slurm {{
          version = "24.11", controllers = head, nodes = work
          {part}
        }}
    """
    [finding] = [each for each in shop.findings(site) if each.rule == RULE]
    assert "matlab:ten" in finding.span.text
