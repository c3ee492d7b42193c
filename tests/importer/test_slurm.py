"""Slurm's and munge's files become a site that builds to the same."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hacfg
from hacfg.importer import report
from hacfg.importer.originals import CannotImport
from tests.support.importing import (
    GROWN,
    HEAD,
    SMALL,
    differences,
    import_site,
    imported,
    says,
    write,
)
from tests.support.sites import Workshop

ACCOUNTED = SMALL + "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=db\n"
DATABASE = "DbdHost=db\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\n"
GPU_NODES = HEAD + "GresTypes=gpu\nNodeName=g[1-2] CPUs=8 Gres=gpu:a100:2\n"
MIG = "".join(f"Name=gpu Type=a100 MultipleFiles=/dev/nvidia0,/dev/cap{n}\n" for n in (0, 1))
TREE = SMALL + "TopologyPlugin=topology/tree\n"


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("grown"), GROWN)


def test_a_config_that_grew_over_the_years_builds_to_the_same(grown):
    assert differences(grown) == []
    # Its cgroup.conf constrains jobs, and it has no plugin that would do so.
    assert {each.rule for each in grown.waived} == {"slurm-constraint-not-enforced"}


@pytest.mark.parametrize(
    "statement",
    [
        "site lab {",
        "hosts ctl { address = 10.77.0.1 }",
        "hardware a100 extends cpu16 {",
        'gpu a100 { count = 2, devices = "/dev/nvidia[0-1]" }',
        "gres scratch { count = 2GiB }",
        "# The old rack hosts n[01-04] { address = 10.77.1.[1-4], hardware = cpu8",
        "features = [ib, avx2]",
        "group fast {",
        "switch top { switches = rack[1-2] }",
        "partition base { MaxTime = 1d12h, DefaultTime = 1h30m, State = UP }",
        "partition base2 extends base { PriorityTier = 3 }",
        "partition main extends base2 { nodes = fast, Default = true",
        "OverSubscribe = FORCE:2",
        "MaxTime = unlimited",
        "on big { Weight = 99, Boards = 2 }",
        "on g[1-2] { NodeHostname = gpu[1-2] }",
        "SlurmctldDebug = info",
        "# Epilogs take long on the old rack. KillWait = 2m",
        "OverTimeLimit = 1h30m # agreed with the chemists",
        "MaxMemPerNode = 64GiB",
        'SchedulerParameters = [bf_continue, "bf_window=4320"]',
        "TaskPlugin = unset",
        "ConstrainDevices = unset",
    ],
)
def test_it_reads_as_a_site(grown, statement):
    assert says(grown, statement)


def test_only_the_last_default_partition_stays_one(grown):
    assert grown.text.count("Default ") == 1
    assert any("Slurm takes the last: main" in note for note in grown.notes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SelectType=select/cons_res", "SelectType = select/cons_tres"),
        ("FastSchedule=2", "SlurmdParameters = config_overrides"),
        ("AccountingStoreJobComment=YES", "AccountingStoreFlags = job_comment"),
        ("SchedulerParameters=max_depend_depth=3", 'DependencyParameters = "max_depend_depth=3"'),
        ("SchedulerParameters=max_job_bf=9", 'SchedulerParameters = "bf_max_job_test=9"'),
        ("CacheGroups=0", "# `CacheGroups=0` is left out: Slurm 21.08 dropped it"),
        ("KillWait=1\nKillWait=2", "# `KillWait=1` is left out: a later line replaced it"),
    ],
)
def test_what_is_not_written_as_it_stood_is_announced(tmp_path, old, new):
    result = imported(tmp_path, f"{SMALL}{old}\n")
    assert says(result, new)
    assert any(old.partition("=")[0] in note for note in result.notes)


def test_files_for_an_old_release_keep_its_defaults(tmp_path):
    result = imported(tmp_path, SMALL + "CacheGroups=0\n")
    assert says(result, "SelectType = select/linear", "PriorityType = priority/basic")


@pytest.mark.parametrize(
    ("line", "release"),
    [("", "26.05"), ("LaunchType=launch/slurm", "22.05"), ("CacheGroups=0", "22.05")],
)
def test_the_release_is_picked_and_stated(tmp_path, line, release):
    result = imported(tmp_path, f"{SMALL}{line}\n", slurm=None)
    assert says(result, f'version = "{release}"')
    assert any(f"Slurm {release}" in each for each in result.assumptions)


def test_a_sole_partition_does_not_become_the_default(tmp_path):
    result = imported(tmp_path, SMALL.replace(" Default=YES", ""))
    assert says(result, "Default = false")
    assert differences(result) == []


def test_two_controllers_keep_their_rank_and_share_their_state(tmp_path):
    hosts = "SlurmctldHost=ctl2(10.0.0.2)\nSlurmctldHost=ctl1(10.0.0.1)"
    conf = SMALL.replace("SlurmctldHost=ctl", hosts).replace("/var/spool/ctl", "/nfs/slurm")
    result = imported(tmp_path, conf)
    assert says(result, "hosts ctl[2,1] { address = 10.0.0.[2,1] }", 'storage nfs { path = "/nfs"')
    assert differences(result) == []


@pytest.mark.parametrize(
    "lines",
    [
        "NodeName=v[1-3] NodeHostname=localhost Port=[17001-17003]",
        'NodeName=odd Features="a:b,c=d" RealMemory=0',
        "NodeName=unset\nNodeName=extends\nNodeName=compute\nNodeName=cpu4\nNodeName=007",
        "NodeName=v6 NodeAddr=fd00::1\nNodeName=x.example.org NodeAddr=x-ib",
        "NodeName=ctl NodeAddr=10.0.0.9",
        "NodeName=n[4-5] CPUs=2",
        "GresTypes=bw\nNodeName=b Gres=bw:lustre:no_consume:4G",
        "NodeSet=s Nodes=n1\nPartitionName=a+b Nodes=s\nPartitionName=base Nodes=s,n3",
        "NodeSet=s Nodes=n[1-2]\nSuspendExcNodes=s:1,n3",
        "MaxNodeCount=99\nNodeSet=cloud Feature=aws\nPartitionName=burst Nodes=cloud",
        "Include /srv/out-of-sight.conf\nPartitionName=far Nodes=far[1-2]",
        "Prolog=/a\nProlog=/b",
        "NewerThanHacfg=1h\nnewer_still=true",
        "MailProg=\"/bin/it's '''${x}''' \\\\n\"\nMailDomain=a\"b'c",
        "KillWait=soon\nPreemptMode=sometimes\nMaxMemPerCPU=4G",
        "AccountingStorageType=accounting_storage/slurmdbd",
        "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=10.0.0.5",
    ],
)
def test_odd_lines_survive(tmp_path, lines):
    assert differences(imported(tmp_path, f"{SMALL}{lines}\n")) == []


def test_a_fault_is_waived_as_one_that_the_files_had(tmp_path):
    result = imported(tmp_path, SMALL + "KillWait=soon\n")
    assert says(result, "allow invalid-value { options = [KillWait]", "already had")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"slurm.conf": SMALL + "this is no setting\n"}, "slurm.conf:7"),
        ({"slurm.conf": SMALL + "KillWait={{ wait }}\n"}, "a template has yet to fill in"),
        ({"slurm.conf": SMALL + 'AuthInfo="a","b"\n'}, "hacfg cannot write it"),
        ({"slurm.conf": SMALL + "PartitionName=p Nodes=n1,ghost\n"}, "ghost"),
        ({"slurm.conf": SMALL + "NodeSet=idle Feature=none\n"}, "left out: idle"),
        ({"slurm.conf": SMALL, "job_submit.lua": "return 0"}, "job_submit.lua"),
        ({"slurm.conf": GPU_NODES, "gres.conf": "NodeName=ghost Name=gpu File=/dev/x"}, "ghost"),
        ({"slurm.conf": SMALL, "gres.conf": "Name=mic File=/dev/x"}, "for `mic` are left out"),
        (
            {f"{host}/etc/slurm/slurm.conf": SMALL for host in ("n1", "n2")}
            | {"n1/etc/slurm/cgroup.conf": "ConstrainCores=yes"}
            | {"n2/etc/slurm/cgroup.conf": "ConstrainCores=no"},
            "the copies of cgroup.conf differ",
        ),
        ({"slurm.conf": TREE, "topology.conf": "SwitchName=s Nodes=n[1-4],ghost"}, "ghost"),
    ],
)
def test_nothing_is_dropped_in_silence(tmp_path, files, words):
    assert words in " ".join(imported(tmp_path, files).notes)


@pytest.mark.parametrize(
    ("files", "statement"),
    [
        ({"gres.conf": "AutoDetect=nvml"}, "gpu a100 { count = 2, AutoDetect = nvml }"),
        ({"gres.conf": "Name=gpu Type=a100 File=/dev/nvidia[2-3] CPUs=0-3"}, "Cores = 0-3"),
        ({"gres.conf": "Name=gpu File=/dev/nvidia[0-1]"}, "Gres = gpu:a100:2"),
        ({}, "ASSUMED: GPUs are /dev/nvidia0 and up"),
    ],
)
def test_gpus(tmp_path, files, statement):
    result = imported(tmp_path, {"slurm.conf": GPU_NODES, **files})
    assert says(result, statement)
    assert differences(result) == []


@pytest.mark.parametrize(
    ("conf", "name", "text"),
    [
        (
            GPU_NODES,
            "gres.conf",
            MIG,
        ),
        (TREE, "topology.conf", "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[3-4]\n"),
        (SMALL + "TopologyPlugin=topology/block\n", "topology.conf", "BlockName=b Nodes=n[1-5]\n"),
    ],
)
def test_a_file_that_the_language_cannot_express_is_installed_as_it_is(tmp_path, conf, name, text):
    result = imported(tmp_path, {"slurm.conf": conf, name: text})
    assert says(result, f'file "/etc/slurm/{name}" {{ source = "files/{name}"')
    assert differences(result) == []


def test_a_waiver_for_a_native_gres_conf_claims_no_fault(tmp_path):
    result = imported(tmp_path, {"slurm.conf": GPU_NODES, "gres.conf": MIG})
    assert says(result, "no fault: the devices are in gres.conf")
    assert "node-exceeds-hardware" not in {each.rule for each in result.waived}


def test_beside_a_nodes_folder_any_folder_is_a_host(tmp_path):
    result = imported(tmp_path, {f"{host}/etc/slurm/slurm.conf": SMALL for host in ("n1", "gate")})
    assert says(result, "hosts gate")


@pytest.mark.parametrize(
    "files",
    [
        {"slurm.conf": SMALL + "# Bought in May.\nNodeName=DEFAULT CPUs=2\nNodeName=m1\n"},
        {"slurm.conf": SMALL + "# Bought in May.\n"},
        {"slurm.conf": SMALL.replace("SlurmctldHost", "# Bought in May.\nSlurmctldHost")},
        {
            "slurm.conf": GPU_NODES,
            "gres.conf": "# Bought in May.\nName=gpu Type=a100 File=/dev/nvidia[0-1]",
        },
    ],
)
def test_a_comment_is_kept_once(tmp_path, files):
    assert imported(tmp_path, files).text.count("Bought in May.") == 1


def test_the_report_does_not_take_words_after_an_option_for_its_password(tmp_path):
    shown = report.as_text(imported(tmp_path, SMALL + "JobCompPass=hunter2\n"))
    assert re.search(r"JobCompPass` [a-z]", shown), shown


def test_hosts_with_files_of_their_own(tmp_path):
    shared = {f"{host}/etc/slurm/slurm.conf": GPU_NODES for host in ("ctl", "g1", "g2", "login1")}
    files = {
        "g1/etc/slurm/gres.conf": "Name=gpu Type=a100 File=/dev/nvidia[0-1]",
        "g2/etc/slurm/gres.conf": "Name=gpu Type=a100 File=/dev/nvidia[2-3]",
        "ctl/etc/default/munge": 'OPTIONS="--num-threads=10 --syslog"',
    }
    result = imported(tmp_path, shared | files)
    assert says(result, "/dev/nvidia[2-3]", "clients = login", "on controller { threads = 10 }")
    assert any("--syslog" in note for note in result.notes)
    assert {change.file for change in result.plan.changes} == {"munge"}


@pytest.mark.parametrize("folder", ["default", "sysconfig"])
def test_munges_options_count_whichever_os_is_assumed(tmp_path, folder):
    options = 'OPTIONS="--num-threads=8 --listen-backlog=512 --key-file=/etc/k"'
    result = imported(tmp_path, {"etc/slurm/slurm.conf": SMALL, f"etc/{folder}/munge": options})
    assert says(result, "threads = 8", "listen_backlog = 512", 'key_file = "/etc/k"')
    assert differences(result) == []


def test_without_munges_options_its_socket_is_where_slurm_looks(tmp_path):
    result = imported(tmp_path, SMALL + "AuthInfo=socket=/run/munge2/s\n")
    assert says(result, 'socket = "/run/munge2/s"')
    assert (differences(result), result.waived) == ([], [])


@pytest.mark.parametrize("name", ["localhost", "LocalHost.localdomain", "127.0.1.1", "::1"])
def test_accounting_on_loopback_is_on_the_controller(tmp_path, name):
    lines = f"AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost={name}\n"
    assert says(imported(tmp_path, SMALL + lines), "accounting { hosts = controller")


def test_slurmdbd_conf_joins_the_accounting_block(tmp_path):
    database = DATABASE + "StorageHost=mysql\nPurgeJobAfter=12\nPurgeStepAfter=30days\n"
    result = imported(tmp_path, {"slurm.conf": ACCOUNTED, "slurmdbd.conf": database})
    assert says(result, "StorageHost = mysql", "PurgeJobAfter = 12months", "PurgeStepAfter = 30d")
    assert "password_file" not in result.text
    assert differences(result) == []


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("slurmdbd.conf", "StoragePass=hunter2"),
        ("slurmdbd.conf", "storagepass = hunter2 # hunter2\n# it is hunter2\nCommitDelay=1"),
        ("slurmdbd.conf", "#StoragePass=hunter2\nCommitDelay=1 # the password was hunter2"),
        ("slurmdbd.conf", "StoragePass=a hunter2\nStoragePass==hunter2\nstoragepasword=hunter2"),
        ("slurmdbd.conf", "StorageUser=slurm StoragePass=hunter2\nStoragePass: hunter2"),
        ("slurm.conf", "JobCompPass=hunter2\nDefaultStoragePass=hunter2"),
        ("slurm.conf", "AccountingStoragePass=hunter2"),
        ("slurm.conf", "JobCompLoc=https://elastic:hunter2@logs/slurm"),
        ("slurm.conf", "DownNodes=n1 Password=hunter2\nPartitionName=p Nodes=n1 Password=hunter2"),
    ],
)
def test_a_password_is_never_copied(tmp_path, name, lines):
    files = {"slurm.conf": ACCOUNTED, "slurmdbd.conf": DATABASE}
    result = imported(tmp_path, files | {name: f"{files[name]}{lines}\n"})
    assert "hunter2" not in result.text + report.as_text(result)


def test_a_password_that_has_a_file_of_its_own_stays_there(tmp_path):
    database = DATABASE + "Include /etc/slurm/db.secret\n"
    files = {"slurm.conf": ACCOUNTED, "slurmdbd.conf": database, "db.secret": "StoragePass=x9z"}
    assert says(imported(tmp_path, files), 'password_file = "/etc/slurm/db.secret"')


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"cgroup.conf": "ConstrainCores=yes"}, "cgroup.conf alone"),
        ({"slurm.conf": "NodeName=n1"}, "names no controller"),
        ({"slurm.conf": HEAD + "NodeName=n[4-1]"}, "slurm.conf:5"),
        ({"slurm.conf": SMALL + "\n" * 200_000 + "KillWait=9"}, "200,000"),
        ({"a/slurm.conf": HEAD, "b/slurm.conf": HEAD.replace("lab", "b")}, "several clusters"),
    ],
)
def test_what_cannot_be_imported_gets_the_reason(tmp_path, files, reason):
    with pytest.raises(CannotImport, match=re.escape(reason)):
        import_site([write(tmp_path, files)], "site.hac")


def test_thousands_of_lines_fold_into_a_few(tmp_path):
    line = "NodeName=n{0} NodeAddr=10.0.{1}.{2} CPUs=4 RealMemory=4096\n"
    lines = (line.format(n, n // 250, n % 250 + 1) for n in range(2000))
    result = imported(tmp_path, HEAD + "".join(lines))
    assert says(result, "hosts n[0-1999] { address = 10.0.[0-7].[1-250] }")


def _some(*statements):
    return st.lists(st.sampled_from(statements), unique=True, max_size=4).map("\n".join)


@st.composite
def sites(draw):
    parts, racks = [], range(draw(st.integers(1, 3)))
    has_addresses, has_switches = draw(st.booleans()), draw(st.booleans())
    for rack in racks:
        count, cores = draw(st.integers(1, 12)), draw(st.integers(1, 8))
        shape = draw(st.sampled_from(["cpus = {0}", "sockets = 2, cores_per_socket = {0}"]))
        extras = draw(
            _some(
                f"memory = {draw(st.integers(1000, 9000))}MiB",
                "gpu a100 { count = 2 }",
                f'gpu t4 {{ devices = "/dev/nvidia[4-6]", Cores = "0-{cores - 1}" }}',
                "gres scratch { count = 2GiB, Type = nvme }",
            )
        )
        facts = [f"hardware = kind{rack}", draw(_some("features = [ib, avx2]", "os = el9"))]
        facts += [f"address = 10.0.{rack}.[1-{count}]"] * has_addresses
        facts += [f"switch = leaf{rack}"] * has_switches
        partition = draw(_some("MaxTime = 90m", "Hidden = true", "AllowGroups = [a, b]"))
        node = draw(_some(f"Weight = {cores}", "TmpDisk = 1GiB", "State = FUTURE"))
        parts += [
            f"hardware kind{rack} {{ {shape.format(cores)}\n{extras}\n}}",
            f"role work {{ hosts r{rack}n[01-{count:02}] {{\n" + "\n".join(facts) + "\n} }",
            f"slurm {{ partition p{rack} {{ nodes = kind{rack} + r0n01\n{partition}\n}} }}",
            f"slurm {{ on kind{rack} {{\n{node}\n}} }}",
        ]
    options = _some(
        "configless = true",
        "run_as = root",
        "clients = login",
        'accounting { hosts = head1, password_file = "/etc/slurm/pw", PurgeJobAfter = 30d }',
        "cgroup { ConstrainCores = false, ConstrainDevices = unset }",
        "SelectTypeParameters = CR_CPU",
        "TaskPlugin = unset",
        f"KillWait = {draw(st.integers(0, 4000))}",
        "SlurmctldParameters = [idle_on_node_suspend]",
        "MailProg = '/opt/a b/${c}#d'",
    )
    munge = _some('socket = "/run/munge2/s"', "on head { threads = 7 }", 'key_file = "/etc/k"')
    version = draw(st.sampled_from(["22.05", "23.11", "24.11", "26.05"]))
    return "\n".join(
        [
            'site t { os = debian13 }\nstorage s { path = "/s", mounted_on = head }',
            f"role head {{ hosts head[1-{draw(st.integers(1, 2))}] }}\nrole login {{ hosts l1 }}",
            f'slurm {{ version = "{version}", controllers = head, state = "/s/x", nodes = work }}',
            f"slurm {{\n{draw(options)}\n}}\nmunge {{\n{draw(munge)}\n}}",
            *[f"slurm {{ switch top {{ switches = leaf[0-{racks[-1]}] }} }}"] * has_switches,
            *parts,
        ]
    )


@settings(max_examples=30, suppress_health_check=[HealthCheck.too_slow])
@given(site=sites())
def test_importing_what_a_site_builds_gives_the_same_again(tmp_path_factory, site):
    shop = Workshop(tmp_path_factory.mktemp("site"))
    built = hacfg.build(shop.write(site), shop.output)
    assert built.ok, [finding.message for finding in built.diagnostics]
    result = import_site([shop.output], "again.hac")
    assert result.builds, result.text
    assert (differences(result), result.waived) == ([], []), result.text
    assert "verbatim" not in result.text
