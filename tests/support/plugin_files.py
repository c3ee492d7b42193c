"""Files of Slurm's plugins, each added to the ledger's healthy config, and their findings."""

TMPFS = "JobContainerType=job_container/tmpfs\nPrologFlags=Contain\n==> job_container.conf\n"
HELPERS = "NodeFeaturesPlugins=node_features/helpers\n==> helpers.conf\n"
BLOCKS = "TopologyPlugin=topology/block\n==> topology.conf\n"
TWO_BLOCKS = "BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n[3-4]\n"
GATHER = "AcctGatherInterconnectType=acct_gather_interconnect/sysfs\n==> acct_gather.conf\n"
LUA = "JobSubmitPlugins=lua\n==> /etc/slurm/job_submit.lua\nfunction slurm_job_submit() end\n"
STACK = "==> plugstack.conf\n"
YAML = "==> topology.yaml\n"
TREE = f"""{YAML}- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[1-2]
      - switch: s1
        nodes: n[1-2]
      - switch: s2
        nodes: n[3-4]
"""
RACKS = """- topology: racks
  block:
    block_sizes:\t# libyaml takes this tab
      - 2
      - 4
    blocks:
      - { block: b1, nodes: "n[1-2]" }
      - { block: b2, nodes: "n[3-4]" }
"""
TORUS = f"""{YAML}- topology: pods
  torus3d:
    toruses:
      - name: pod1
        dims: {{ x: 2, y: 2, z: 1 }}
"""
RESOURCES = "==> resources.yaml\n- resource: power\n  mode: MODE_1\n  layers:\n"
ON_RACKS = RESOURCES.replace("_1", "_3") + "    - { nodes: n1, count: 8 }\n  topology: racks\n"
NODE = "NodeName=m1 CPUs=4 RealMemory=8000 Topology="

OLD = "ProctrackType=proctrack/linuxproc\n"  # 22.05 has no default cgroup.conf

CASES = {
    "22.05": [
        (OLD + TMPFS + "AutoBasePath=true\nBasePath=/var/tmp", ""),
        (OLD + TMPFS + "BasePath=/var/tmp InitScript=/bin/true AutoBasePath=true", ""),
        (OLD + TMPFS + "BasePath=/var/tmp Dirs=/tmp", "error unknown-option"),
        (OLD + TMPFS + "AutoBasePath=true", "error namespace-without-path"),
        (OLD + TMPFS + "NodeName=n[2-4] BasePath=/var/tmp", "error namespace-without-path"),
        (OLD + HELPERS + "Feature=a Helper=/bin/true Flags=rebootless", "error unknown-option"),
    ],
    "24.11": [
        (TMPFS + "BasePath=/var/tmp Dirs=/tmp,/mnt\nNodeName=n[3-4] BasePath=none", ""),
        (TMPFS + "AutoBasePath=true BasePath=/var/tmp", "error syntax-error"),
        (TMPFS + "BasePth=/var/tmp", "error unknown-option"),
        (TMPFS + "BasePath=/var/tmp Shared=perhaps", "error invalid-value"),
        (TMPFS + "Dirs=/tmp,/var/tmp/n1\nBasePath=/var/tmp", "error namespace-path-unusable"),
        (TMPFS + "AutoBasePath=true\nBasePath=/tmp", "warning namespace-path-unusable"),
        (TMPFS + "BasePath=jobs AutoBasePath=true", "error namespace-path-unusable"),
        (TMPFS + "AutoBasePath=true", "warning namespace-without-path"),
        (TMPFS + "NodeName=n1 BasePath=/mnt\nBasePath=/srv", "warning namespace-line-overridden"),
        (TMPFS + "BasePath=/srv\nNodeName=n[4-5] BasePath=/mnt", "warning unknown-node"),
        ("==> job_container.conf\nBasePath=/tmp", "warning slurm-file-unread"),
        (HELPERS + "Feature=a,b=1 Helper=/bin/true\nMutuallyExclusive=a,b=1\nBootTime=60", ""),
        (HELPERS + "NodeName=n1 Feature=a Helper=/bin/true\nNodeName=n2 Feature=a Helper=/x", ""),
        (HELPERS + "Feature=2g Helper=/bin/true", "error helper-feature-invalid"),
        (HELPERS + "Feature=a Helper=/etc/slurm/helper", "warning needed-file-missing"),
        (GATHER + "SysfsInterfaces=lo", ""),
        (GATHER + "SysfsInterface=lo", "error unknown-option"),
        (GATHER + "InfinibandOFEDPort=1", "error option-without-plugin"),
        ("ProfileHDF5Dir=/profiles", "error unknown-option"),
        ("==> mpi.conf\nPMIxTimeot=10", "warning unknown-option"),
        (STACK + "# none\noptional one.so a=1 # note\ninclude /etc/slurm/more/*.conf", ""),
        (STACK + "include more/*\n==> /etc/slurm/more/a\nOptional one.so", "error syntax-error"),
        (STACK + "optional one.so \\\n  a=1", "error syntax-error"),
        (STACK + "include *stack.conf", "error cycle"),
        (STACK + "include more.conf", "warning empty-include"),
        ("PlugStackConfig=/etc/slurm/spank\n==> /etc/slurm/spank\none.so", "error syntax-error"),
        (BLOCKS + TWO_BLOCKS + "BlockSizes=2,4", ""),
        (BLOCKS + TWO_BLOCKS + "BlockSizes=4", "error block-too-small"),
        (BLOCKS + TWO_BLOCKS + "BlockSizes=2,1", "error block-sizes-invalid"),
        (BLOCKS + TWO_BLOCKS + "BlockName=b3", "error block-too-small"),
        (BLOCKS + TWO_BLOCKS + "BlockName=b3 Nodes=n[2-3]", "warning block-repeated"),
        (BLOCKS + "BlockName=b1 Nodes=n[1-2]", "warning node-without-block"),
        (BLOCKS + "BlockName=b1 Nodes=n[1-5]", "warning unknown-node"),
        (BLOCKS + "# none yet", "warning topology-empty"),
        (
            BLOCKS.replace("block", "tree") + "SwitchName=s Nodes=n[1-4]\nBlockSizes=4",
            "error topology-plugin-mismatch",
        ),
        (TREE, "warning slurm-file-unread"),
        ("==> /etc/slurm/Plug-Stack.cfg\noptional one.so", "warning slurm-file-misnamed"),
        ("Include cgroups.conf\n==> /etc/slurm/cgroups.conf\nKillWait=30", ""),
        (LUA + "function slurm_job_modify() end", ""),
        (LUA + "slurm_job_modify = slurm_job_submit", ""),
        (LUA + "-- function slurm_job_modify() end", "error lua-function-missing"),
        (LUA + "--[[\nfunction slurm_job_modify() end\n]]", "error lua-function-missing"),
        ("==> /etc/slurm/job_submit.lua\nreturn 0", "warning slurm-file-unread"),
        ("JobSubmitPlugins=require_timelimit\n==> /etc/slurm/job_submit.lua\nreturn 0", ""),
    ],
    "26.05": [
        (BLOCKS + TWO_BLOCKS + "BlockSizes=4", ""),
        (TREE + RACKS, ""),
        ("TopologyPlugin=topology/tree\n" + TREE, ""),
        ("TopologyPlugin=topology/torus3d", "error topology-conf-missing"),
        (TREE + "==> topology.conf\nSwitchName=s Switches=t", "warning slurm-file-unread"),
        ("PartitionName=p Nodes=n[1-2] Topology=racks\n" + TREE + RACKS, ""),
        ("PartitionName=p Nodes=n[1-2] Topology=default", ""),
        ("PartitionName=p Nodes=n[1-2] Topology=default\n" + TREE, "error unknown-topology"),
        ("PartitionName=p Nodes=n[1-2] Topology=racks", "error unknown-topology"),
        (NODE + "fabric:top:s3,racks:b1\n" + TREE + RACKS, ""),
        (NODE + "fabric:s3\n" + TREE, "error unknown-topology"),
        (NODE + "fabric:top\n" + TREE, "error unknown-topology"),
        (NODE + "racks:b3\n" + YAML + RACKS, "error unknown-topology"),
        (TREE.replace("s[1-2]", "s1"), "warning no-common-switch"),
        (TREE.replace("n[3-4]", "n3"), "warning node-without-switch"),
        (TREE.replace("n[3-4]", "[n3, n4]"), "error wrong-type"),
        (TREE.replace("n[3-4]", "n[4-3]"), "error invalid-value"),
        (TREE.replace("tree:", "tre:"), "error unknown-option"),
        (TREE.replace("switches:", "Switches:"), "error unknown-option"),
        (TREE.replace("cluster_default", "default"), "warning unknown-option"),
        (TREE.replace("true", "on"), ""),
        (TREE.replace("true", "perhaps"), "warning invalid-value"),
        (TREE + "        nodes: n[3-4]", "warning duplicate-key"),
        (TREE + "  flat: true", "error duplicate-key"),
        (TREE + "  flat: false", ""),
        (TREE + RACKS.replace("racks", "fabric"), "warning topology-ambiguous"),
        (YAML + "topology: one\nflat: { alpha_step_rank: true }", ""),
        (YAML + "- topology: one", "error missing-field"),
        (YAML + "- one", "error wrong-type"),
        (YAML + "# none yet", "error topology-empty"),
        (YAML + "- &a { topology: one, flat: true }\n- *a", "error syntax-error"),
        (YAML + RACKS.replace('"', ""), "error syntax-error"),
        (YAML + RACKS.replace("- 4", "- four"), "error block-sizes-invalid"),
        (TORUS + "        nodes: n[1-4]\n        placements: [dims: { x: 2, y: 1, z: 1 }]", ""),
        (TORUS + "        placements: [dims: { x: 4, y: 1, z: 1 }]", "error torus-does-not-fit"),
        (RESOURCES + '    - { nodes: ["n[1-2]", "n[3-4]"], count: 8 }', ""),
        (RESOURCES + '    - { nodes: ["n[1-4]"] }', "error missing-field"),
        (RESOURCES.replace("_1", "_4") + "    - { nodes: n1, count: 8 }", "warning invalid-value"),
        (RESOURCES + "    - { nodes: n5, count: 8 }", "error unknown-node"),
        (ON_RACKS, ""),
        (ON_RACKS + "  variables: [{ name: full, value: 1 }]", "error unknown-topology"),
        (TREE + "        children: s1", "warning switches-not-a-tree"),
    ],
}
