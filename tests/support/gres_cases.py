"""A node's Gres with its gres.conf, and the rule that each draws on the newest release."""

SLURM_CONF = """\
ClusterName=t
SlurmctldHost=head1
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
GresTypes=gpu,shard,disk
NodeName=head1 Sockets=4 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=100 Gres={}
PartitionName=all Nodes=ALL Default=YES
"""
ONE, OTHER, BOTH = (f"Name=gpu File=/dev/g{each}" for each in ("0", "1", "[0-1]"))
TYPED = f"{ONE} Type=a;{OTHER} Type=b"
SHARES = "Name=shard File=/dev/g"

CASES = [
    ("gpu:1", f"{ONE} Cores=4-7", ""),
    ("gpu:1", f"{ONE} Cores=0,1,2,3", ""),
    ("gpu:1", f"{ONE} Cores=0-15", ""),
    ("gpu:1", f"{ONE} Cores=0-3,16-19", "gres-cores-mismatch"),
    ("gpu:1", f"{ONE} Cores=0-1", "gres-cores-mismatch"),
    ("gpu:1", f"{ONE} Cores=[0-1]", "gres-cores-mismatch"),
    ("gpu:1", f"{ONE} Cores=0-7", "gres-cores-mismatch"),
    ("gpu:a:2", f"{ONE} Type=a Links=-1,1;{OTHER} Type=a Links=1,-1", ""),
    ("gpu:a:1", f"{ONE} Type=a Links=-1,1", "gres-links-mismatch"),
    ("gpu:1", f"{ONE} Cores=0-3 Links=-1,1", "gres-links-mismatch"),
    ("gpu:2", f"{ONE} Flags=amd_gpu_env;{OTHER}", ""),
    ("gpu:2", f"{ONE};{OTHER} Flags=amd_gpu_env", "gres-lines-conflict"),
    ("gpu:2", f"{ONE} Flags=no_gpu_env;{OTHER} Flags=amd_gpu_env", "gres-lines-conflict"),
    ("disk:a:1,disk:b:1", "Name=disk Type=a;Name=disk Type=b", ""),
    ("disk:2", "Name=disk;NodeName=head1 Name=disk", "gres-lines-conflict"),
    ("disk:2", "Name=disk;Name=disk File=/dev/g0", "gres-lines-conflict"),
    (
        "gpu:1",
        f"NodeName=head1 AutoDetect=off {ONE};NodeName=head1 AutoDetect=rsmi",
        "gres-lines-conflict",
    ),
    ("gpu:2", f"{BOTH};{BOTH}", ""),
    ("gpu:2", f"{ONE};{ONE}", "gres-device-repeated"),
    ("gpu:2,shard:8", BOTH, ""),
    ("gpu:2,shard:7", f"{BOTH};Name=shard Count=7", ""),
    ("gpu:2,shard:8", f"{BOTH};{SHARES}[0-1] Count=8", ""),
    ("gpu:2,shard:8", f"{BOTH};{SHARES}0 Count=8", ""),
    ("gpu:2,shard:8", f"{BOTH};Name=shard Count=4", "gpu-share-mismatch"),
    ("gpu:2,shard:8", f"{BOTH};{SHARES}[0-1] Count=4", "gpu-share-mismatch"),
    ("gpu:2,shard:7", f"{BOTH};{SHARES}[0-1] Count=7", "gpu-share-mismatch"),
    ("gpu:1,shard:8", f"{ONE};{SHARES}0 Count=4;{SHARES}0 Count=4", "gpu-share-mismatch"),
    ("gpu:1,shard:8", f"{ONE};{SHARES}1 Count=8", "gpu-share-mismatch"),
    ("gpu:2,shard:8", f"{BOTH};Name=shard Count=4;Name=shard Count=4", "gres-lines-conflict"),
    ("gpu:a:1,gpu:b:1,shard:a:4,shard:b:4", TYPED, "gpu-share-mismatch"),
    (
        "gpu:a:1,gpu:b:1,shard:a:4,shard:b:4",
        f"{TYPED};{SHARES}0 Type=a Count=4;{SHARES}1 Type=b Count=4",
        "",
    ),
]


def files_of(gres, lines):
    return {"slurm.conf": SLURM_CONF.format(gres), "gres.conf": lines.replace(";", "\n") + "\n"}
