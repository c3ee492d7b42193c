"""`job_container`, `acct_gather`, `oci`, `mpi` and `block`: their files, and what they derive."""

import json
import shutil
import subprocess

import pytest

import hacfg
from hacfg.cli import main
from hacfg.native.effect import Action
from hacfg.plan.change import Kind
from hacfg.why.inquiry import Inquiry
from tests.support.plans import changes_between, changes_of, state_of
from tests.support.preflight import Outcome, checks_of, only
from tests.support.sites import ONE_CONTROLLER, compiled_of

CONTAINER = 'job_container { BasePath = "/local" }'
OCI = 'RunTimeRun = "runc run %b", RunTimeKill = "runc kill", RunTimeDelete = "runc delete"'
BLOCKS = "block b { nodes = n[1-2] }, block a { nodes = n[3-4] }"
SWITCHES = "\non work { switch = leaf }"


def site(slurm, version="24.11", more=""):
    return f"{ONE_CONTROLLER.replace('24.11', version)}slurm {{ {slurm} }}{more}\n"


def lines(built, name, host="n1"):
    return built.lines(f"{built.folders[host]}/etc/slurm/{name}")


@pytest.mark.parametrize(
    ("text", "derived"),
    [
        (site(CONTAINER, "22.05"), "JobContainerType=job_container/tmpfs PrologFlags=Contain"),
        (site(CONTAINER, "25.11"), "NamespaceType=namespace/tmpfs PrologFlags=Contain"),
        (
            site(CONTAINER, "25.11", '\non n1 { slurm_version = "25.05" }'),
            "JobContainerType=job_container/tmpfs PrologFlags=Contain",
        ),
        (
            site(f"{CONTAINER}, PrologFlags = [X11]"),
            "JobContainerType=job_container/tmpfs PrologFlags=Contain,X11",
        ),
        (
            site(f"{CONTAINER}, JobContainerType = job_container/none"),
            "JobContainerType=job_container/none",
        ),
        (
            site('acct_gather { EnergyIPMIFrequency = 30s, ProfileHDF5Dir = "/p" }'),
            "AcctGatherEnergyType=acct_gather_energy/ipmi "
            "AcctGatherProfileType=acct_gather_profile/hdf5 "
            "JobAcctGatherType=jobacct_gather/cgroup",
        ),
        (
            site("acct_gather { EnergyIPMIFrequency = 30, EnergyXCCFake = true }"),
            "AcctGatherEnergyType=acct_gather_energy/xcc JobAcctGatherType=jobacct_gather/cgroup",
        ),
        (
            site("acct_gather { SysfsInterfaces = [ib0] }, accounting { hosts = head1 }"),
            "AcctGatherInterconnectType=acct_gather_interconnect/sysfs "
            "AccountingStorageTRES=ic/sysfs JobAcctGatherType=jobacct_gather/cgroup",
        ),
        (site(f"oci {{ {OCI} }}, mpi {{ PMIxDebug = 1 }}"), ""),
    ],
)
def test_slurm_conf_loads_what_reads_the_file(shop, text, derived):
    built, words = shop.build(text), ("Contain", "Namespace", "Gather", "TRES=", "Mpi")
    found = [line for line in lines(built, "slurm.conf") if any(it in line for it in words)]
    assert found == derived.split()


def test_each_file_reaches_its_readers(shop):
    container = 'job_container { InitScript = "/opt/init", BasePath = "/l", AutoBasePath = true }'
    others = f'oci {{ {OCI}, SrunArgs = ["-a=1,2", "-b"] }}, mpi {{ PMIxTimeout = 2m }}'
    built = shop.build(site(f"{container}, {others}"))
    assert lines(built, "job_container.conf") == [
        "BasePath=/l AutoBasePath=YES InitScript=/opt/init"
    ]
    assert lines(built, "mpi.conf", "head1") == ["PMIxTimeout=120"]
    assert lines(built, "oci.conf", "login1")[2:] == [
        'RunTimeRun="runc run %b"',
        "SrunArgs=-a=1,2",
        "SrunArgs=-b",
    ]
    assert not (built.root / "login/etc/slurm/job_container.conf").exists()
    assert not hacfg.lint(built.root).diagnostics


@pytest.mark.parametrize(
    ("text", "rule", "said"),
    [
        (site("job_container { AutoBasePath = true }"), "missing-field", "BasePath"),
        (site('job_container { BasePth = "/l" }'), "unknown-option", "mean `BasePath`"),
        (site('job_container { BasePath = "/l", NodeName = n1 }'), "unknown-option", "`file`"),
        (site('job_container { BasePath = "/l", Shared = true }', "22.05"), "unknown-option", "23"),
        (site('job_container { BasePath = "/shared/l" }'), "namespace-path-unusable", "local"),
        (site("PMIxTimeout = 5"), "unknown-option", "move it to `mpi`"),
        (site('acct_gather { EnergyIPMIPassword = "hunter2" }'), "secret-in-file", "whole file"),
        (site(BLOCKS + ", BlockSizes = 2", "22.05"), "unknown-field", "came in 23.11"),
        (site(BLOCKS + ", BlockSizes = 2", "23.11"), "unknown-option", "came in 24.05"),
        (site(BLOCKS + ", BlockSizes = [2, 6]"), "block-sizes-invalid", "power of two"),
        (site("BlockSizes = 2"), "missing-field", "has none"),
        (site(BLOCKS.replace("3-4", "2-4"), "23.11"), "block-too-small block-repeated", ""),
        (site(BLOCKS.replace("3-4", "2-4")), "block-repeated", "n2"),
        (site("block a { nodes = n[1-3] }"), "node-without-block", "n4"),
        (site(BLOCKS, more=SWITCHES), "switches-and-blocks", "TopologyPlugin"),
    ],
)
def test_mistakes(shop, text, rule, said):
    findings = shop.findings(text)
    assert sorted(each.rule for each in findings) == sorted(rule.split())
    assert said in f"{findings[0].message} {findings[0].help}"
    assert findings[0].file == str(shop.site)


def test_a_file_still_serves_but_not_beside_the_block(shop):
    shop.write("BasePath=/local\n", "own.conf")
    file = '\nfile "/etc/slurm/job_container.conf" { source = "own.conf", hosts = work }'
    built = shop.build(
        site("JobContainerType = job_container/tmpfs, PrologFlags = Contain", more=file)
    )
    assert built.text("work/etc/slurm/job_container.conf") == "BasePath=/local\n"
    finding = shop.finding(site(CONTAINER, more=file))
    assert (finding.rule, "`job_container`" in finding.message) == ("file-clash", True)


def test_blocks_keep_their_order_and_a_site_may_choose_its_switches(shop):
    built = shop.build(site(f"{BLOCKS}, BlockSizes = [2, 4]"))
    assert lines(built, "topology.conf", "login1") == [
        "BlockName=b Nodes=n[1-2]",
        "BlockName=a Nodes=n[3-4]",
        "BlockSizes=2,4",
    ]
    assert "TopologyPlugin=topology/block" in lines(built, "slurm.conf")
    built = shop.build(site(f"{BLOCKS}, TopologyPlugin = topology/tree", more=SWITCHES))
    assert lines(built, "topology.conf") == ["SwitchName=leaf Nodes=n[1-4]"]


@pytest.mark.parametrize(
    ("slurm", "old", "new", "version", "name", "action"),
    [
        (CONTAINER, "/local", "/other", "24.11", "BasePath", Action.DRAIN),
        (CONTAINER, '/local"', '/local", Shared = true', "23.02", "Shared", Action.RESTART),
        (CONTAINER, '/local"', '/local", Shared = true', "24.11", "Shared", Action.RECONFIGURE),
        ("mpi { PMIxDebug = 1 }", "= 1", "= 2", "22.05", "PMIxDebug", Action.RECONFIGURE),
        (f"oci {{ {OCI} }}", "runc run", "crun run", "24.11", "RunTimeRun", Action.RECONFIGURE),
        ("acct_gather { SysfsInterfaces = a }", "= a", "= b", "22.05", "Sysfs", Action.RESTART),
        (BLOCKS + ", BlockSizes = 2", "s = 2", "s = 1", "24.11", "BlockSizes", Action.RECONFIGURE),
    ],
)
@pytest.mark.parametrize("configless", ["", ", configless = true"])
def test_a_plan_has_the_option(slurm, old, new, version, name, action, configless):
    sites = (site(each + configless, version) for each in (slurm, slurm.replace(old, new)))
    (change,) = changes_between(*sites)[2]
    assert (change.kind, change.action, change.is_certain) == (Kind.OPTION, action, True)
    assert change.name.startswith(name)
    assert change.hosts >= {"n1", "n4"}


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("Shared=yes\nBasePath=/local\n", {}),
        ("NodeName=n[1-4] BasePath=/local Shared=true\nNodeName=x BasePath=/x", {"head1"}),
        ("Shared=yes\nBasePath=/local\nNodeName=n2 BasePath=/nvme\n", {"n2"}),
    ],
)
def test_job_container_conf_is_compared_as_each_node_reads_it(text, changed):
    own = site('job_container { BasePath = "/local", Shared = true }')
    changes = changes_of(state_of(own, {"job_container.conf": text}), state_of(own))
    assert {host for change in changes for host in change.hosts} == set(changed)
    assert all(change.kind is Kind.OPTION for change in changes)


def test_an_upgrade_that_renames_the_plugin_drains_nothing():
    changes = changes_between(site(CONTAINER, "25.05"), site(CONTAINER, "25.11"))[2]
    assert not [each for each in changes if each.name in ("JobContainerType", "NamespaceType")]


def test_why_leads_to_the_blocks(shop):
    text = site(f"{CONTAINER}\n{BLOCKS}\nBlockSizes = 2\nPrologFlags = [X11]")
    inquiry = Inquiry(compiled_of(shop.write(text)))
    asked = {"BasePath": "/local", "PrologFlags": "job_container", "BlockSizes": "BlockSizes = 2"}
    for option, cited in {**asked, "BlockName": "block b"}.items():
        (answer,) = inquiry.explain("n1", option).answers
        assert any(cited in line.text for origin in answer.origins for line in origin.lines)


def test_preflight_looks_for_what_they_name(shop):
    container = 'job_container { BasePath = "/local", InitScript = "/opt/init" }'
    others = f'acct_gather {{ ProfileHDF5Dir = "/p" }}, oci {{ {OCI} }}, mpi {{ PMIxDebug = 1 }}'
    built = shop.build(site(f"{container}, {others}, configless = true"))
    everywhere = {"gather_plugin acct_gather_profile_hdf5"}
    on_nodes = {
        "named_folder fail BasePath /local",
        "named_folder warn ProfileHDF5Dir /p",
        "named_file fail InitScript root run /opt/init",
        "named_program RunTimeRun runc",
        "slurm_plugin mpi_pmix",
    }
    assert set(checks_of(built.root, "n1")) >= everywhere | on_nodes
    assert set(checks_of(built.root, "head1")) & (everywhere | on_nodes) == everywhere


@pytest.mark.parametrize("is_there", [True, False])
def test_preflight_misses_a_base_path_and_a_runtime(shop, is_there):
    base, program = shop.folder / "jobs", "sh" if is_there else "no-such-runtime"
    if is_there:
        base.mkdir()
    oci = OCI.replace("runc", program)
    script = shop.build(site(f'job_container {{ BasePath = "{base}" }}, oci {{ {oci} }}')).root
    command = ["sh", script / "preflight.sh", *only("files", "software"), "n1"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    remarks = Outcome(done.returncode, done.stdout, done.stderr).remarks
    found = [it.split()[0] for it in remarks if str(base) in it or "no-such-runtime" in it]
    assert found == ([] if is_there else ["FAIL", "warning"])


def test_a_file_that_only_a_hosts_copy_has_is_a_change(shop, capsys):
    built = shop.build(site("mpi { PMIxDebug = 1 }"))
    shutil.copytree(built.root / "work", shop.folder / "live/n1")
    main(
        [
            "plan",
            str(shop.write(ONE_CONTROLLER)),
            "--against",
            str(shop.folder / "live"),
            "--format=json",
        ]
    )
    changes = json.loads(capsys.readouterr().out)["changes"]
    assert [(each["name"], each["new"]) for each in changes] == [("PMIxDebug", None)]
