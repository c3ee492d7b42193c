"""Imports native files that a test gives as text, and configs that several tests share."""

import re
import textwrap
from pathlib import Path

from hacfg.compiler import compile_site
from hacfg.diagnostics.render import as_text
from hacfg.importer import Importer, originals

HEAD = "ClusterName=lab\nSlurmctldHost=ctl\nSlurmUser=slurm\nStateSaveLocation=/var/spool/ctl\n"
SMALL = HEAD + "NodeName=n[1-4] CPUs=4 RealMemory=8192\nPartitionName=all Nodes=ALL Default=YES\n"

# As an admin might have written it over the years. Slurm 22.05 and 24.11 both start on it.
GROWN = {
    "slurm.conf": r"""
        ClusterName=Lab
        ControlMachine=ctl
        ControlAddr=10.77.0.1
        SlurmUser=slurm
        CryptoType=crypto/munge
        StateSaveLocation=/var/lib/slurm/slurmctld
        SlurmctldPidFile=/run/slurmctld/slurmctld.pid
        ProctrackType=proctrack/linuxproc
        GresTypes=gpu,scratch
        TopologyPlugin=topology/tree
        SlurmctldDebug=3

        # Epilogs take long on the old rack.
        KillWait=120
        OverTimeLimit=90  # agreed with the chemists
        PriorityDecayHalfLife=14-0
        MaxMemPerNode=0x10000
        SchedulerParameters=bf_continue,bf_window=4320
        RebootProgram="/opt/site tools/re\\boot\#1 ${now}"

        Include nodes.conf
        NodeSet=fast Feature=ib
        PartitionName=DEFAULT MaxTime=1-12 DefaultTime=90 State=UP
        PartitionName=old Nodes=n[01-04],big Default=YES Shared=FORCE:2
        PartitionName=DEFAULT PriorityTier=3
        PartitionName=main Nodes=fast Default=YES AllowGroups=adm,staff
        PartitionName=gpu Nodes=g[1-2] MaxTime=INFINITE AllocNodes=ctl
        PartitionName=spare Nodes=""
        DownNodes=n04 State=DRAIN Reason="it's '''broken'''"
        """,
    "nodes.conf": """
        NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64000 Weight=10
        # The old rack
        NodeName=n[01-04] NodeAddr=10.77.1.[1-4] CPUs=8
        NodeName=n[05-08] NodeAddr=10.77.1.[5-8] Feature=ib,avx2 TmpDisk=2048
        NodeName=g[1-2] NodeHostname=gpu[1-2] NodeAddr=10.77.2.[1-2] Gres=gpu:a100:2,scratch:2G
        NodeName=big NodeAddr=10.77.3.1 Boards=2 SocketsPerBoard=2 RealMemory=1048576 Weight=99
        """,
    "gres.conf": """
        NodeName=g[1-2] Name=gpu Type=a100 File=/dev/nvidia0
        NodeName=g[1-2] Name=gpu Type=a100 File=/dev/nvidia1
        NodeName=g[1-2] Name=scratch Count=2G
        """,
    "topology.conf": """
        SwitchName=rack1 Nodes=n[01-08]
        SwitchName=rack2 Nodes=g[1-2],big
        SwitchName=top Switches=rack[1-2]
        """,
    "cgroup.conf": "CgroupPlugin=cgroup/v1\nConstrainCores=yes\n",
}


def write(folder, files):
    """`files` is a text by path, or the text of slurm.conf alone."""
    for name, text in ({"slurm.conf": files} if isinstance(files, str) else files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
    return folder


def import_site(paths, name, htcondor=None, slurm=None):
    return Importer(originals.read(paths, Path(name), htcondor, slurm)).run()


def imported(folder, files, slurm="24.11"):
    """The site, which must build, is meant for `folder/site.hac`."""
    result = import_site([write(folder / "old", files)], str(folder / "site.hac"), slurm=slurm)
    assert result.builds, "\n\n".join([result.text, *map(as_text, result.findings)])
    return result


def saved(result, folder):
    """The site's path, once it and its files are in the folder."""
    write(folder, {name: file.content.decode() for name, file in result.attachments.items()})
    (folder / "site.hac").write_text(result.text, encoding="utf-8")
    return folder / "site.hac"


def built_conf(site):
    return compile_site(site).deployment.slurm_of("slurmctld").slurm.sources[0].text


def differences(result):
    return [(change.name, change.old, change.new) for change in result.plan.changes]


def says(result, *statements):
    """Whether the site has each of them, however it is aligned and broken into lines."""
    flat = re.sub(r",? *\n *| *, +| +", " ", result.text)
    missing = [each for each in statements if re.sub(r",? +", " ", each) not in flat]
    assert not missing, result.text
    return True
