"""One site in each tool's language: racks of 40 hosts, of four kinds, under both schedulers."""

import json
from typing import Any

HARDWARE = {
    "a_std": {"cpus": 64, "mem": 256000},
    "b_mem": {"cpus": 64, "mem": 1024000},
    "c_gpu": {"cpus": 48, "mem": 512000},
    "d_dev": {"cpus": 16, "mem": 64000},
}
_DAEMONS = {
    "manager": "MASTER, COLLECTOR, NEGOTIATOR",
    "submit": "MASTER, SCHEDD",
    "execute": "MASTER, STARTD",
}
_SLURM_HOLDS = 65536


def _racks(hosts: int) -> list[dict[str, Any]]:
    kinds = list(HARDWARE)
    return [
        {"name": f"r{at:04}", "first": first, "last": min(first + 39, hosts), "hw": kinds[at % 4]}
        for at, first in enumerate(range(1, hosts + 1, 40))
    ]


def for_hacfg(hosts: int) -> str:
    lines = [
        'site bench { domain = "example.org", os = el9 }',
        *(
            f"hardware {name} {{ cpus = {each['cpus']}, memory = {each['mem']}MiB }}"
            for name, each in HARDWARE.items()
        ),
        "role manager { hosts ctl[1-2] }",
        "role submit { hosts submit1 }",
        "role execute {",
        *(
            f"  hosts n[{rack['first']:06}-{rack['last']:06}] {{ hardware = {rack['hw']} }}"
            for rack in _racks(hosts)
        ),
        "}",
        'storage shared { path = "/shared", mounted_on = manager }',
        'htcondor { version = "24.0", managers = manager, submit = submit, execute = execute }',
        "slurm {",
        '  version = "24.11", controllers = manager, state = "/shared/slurm"',
        "  nodes = execute, clients = submit",
        *(
            f"  partition {name} {{ nodes = {name}, Default = {str(at == 0).lower()} }}"
            for at, name in enumerate(HARDWARE)
        ),
        "}",
        # A waived rule still runs.
        'allow cores-claimed-twice { reason = "the workload has it so" }',
        *['allow too-many-nodes { reason = "the workload has it so" }'] * (hosts > _SLURM_HOLDS),
    ]
    return "\n".join([*lines, ""])


def with_many_roles(nodes: int = 5000, roles: int = 60, partitions: int = 300) -> str:
    """A site that varies: each role has its own hardware, addresses and partitions."""
    lines = [
        'site bench { domain = "example.org", os = el9, network = lan }',
        "network lan { subnet = 10.0.0.0/16 }",
        "role manager { hosts ctl[1-2] { address = 10.0.0.[1-2] } }",
        "role submit { hosts submit1 { address = 10.0.0.9 } }",
        'storage shared { path = "/shared", mounted_on = manager }',
    ]
    for at in range(roles):
        size = nodes // roles + (at < nodes % roles)
        hosts = f"hosts r{at:02}n[001-{size:03}] {{ address = 10.0.{at + 1}.[1-{size}] }}"
        lines.append(f"hardware kind{at} {{ cpus = {16 + 2 * at}, memory = {128 + 8 * at}GiB }}")
        lines.append(f"role rack{at} {{ hardware = kind{at}, {hosts} }}")
    lines += [
        f"group racks {{ hosts = {' + '.join(f'rack{at}' for at in range(roles))} }}",
        'htcondor { version = "24.0", managers = manager, submit = submit, execute = racks }',
        "slurm {",
        '  version = "24.11", controllers = manager, state = "/shared/slurm"',
        "  nodes = racks, clients = submit",
        *(
            f"  partition p{at} {{ nodes = rack{at % roles}, MaxTime = {at + 1}h,"
            f" Default = {str(at == 0).lower()} }}"
            for at in range(partitions)
        ),
        "}",
        'allow cores-claimed-twice { reason = "the workload has it so" }',
    ]
    return "\n".join([*lines, ""])


def with_table(nodes: int) -> dict[str, str]:
    """The files of a site like specs/university: an inventory of six columns, in racks of 40."""
    rows = ["name,hardware,rack,mgmt_ip,ib_ip,features"]
    for at in range(nodes):
        kind, place = list(HARDWARE)[at * 4 // nodes], f"{at // 50000}.{at // 250 % 200 + 1}"
        addresses = (f"10.{network}{place}.{at % 250 + 1}" for network in (1, 2))
        rows.append(f"n{at + 1:06},{kind},leaf{at // 40 + 1:04},{','.join(addresses)},avx2 {kind}")
    lines = [
        'site bench { domain = "example.org", os = el9, network = mgmt }',
        "network mgmt { subnet = 10.8.0.0/14 }",
        "network ib { subnet = 10.20.0.0/14 }",
        *(
            f"hardware {name} {{ cpus = {each['cpus']}, memory = {each['mem']}MiB }}"
            for name, each in HARDWARE.items()
        ),
        "role control {",
        "  hosts ctl[1-2] { address = 10.10.0.[1-2], interface ib { address = 10.20.0.[1-2] } }",
        "}",
        "role compute {",
        '  for node in "nodes.csv" {',
        "    hosts node.name {",
        "      address = node.mgmt_ip, hardware = node.hardware, switch = node.rack",
        "      features = node.features, interface ib { address = node.ib_ip }",
        "    }",
        "  }",
        "}",
        "group vector { feature = avx2 }",
        'storage shared { path = "/shared", mounted_on = control + compute }',
        "slurm {",
        '  version = "24.11", controllers = control, state = "/shared/slurm"',
        "  nodes = compute, network = ib",
        f"  switch spine {{ switches = leaf[0001-{(nodes + 39) // 40:04}] }}",
        "  partition batch { nodes = vector, Default = true }",
        *(f"  partition {name} {{ nodes = {name} }}" for name in HARDWARE),
        "}",
        *['allow too-many-nodes { reason = "the workload has it so" }'] * (nodes > _SLURM_HOLDS),
    ]
    return {"site.hac": "\n".join([*lines, ""]), "nodes.csv": "\n".join([*rows, ""])}


def for_peers(hosts: int) -> dict[str, str]:
    """The data files that the programs in peers/ read."""
    racks = _racks(hosts)
    rest = {"controllers": ["ctl1", "ctl2"], "hardware": HARDWARE, "roles": _DAEMONS}
    site = {**rest, "racks": racks}
    schemas = (", ".join(f"{k} = {json.dumps(v)}" for k, v in rack.items()) for rack in racks)
    inventory = [
        "[all:vars]\nansible_connection=local\n[manager]\nctl1\nctl2",
        *(f"[{rack['name']}]\nn[{rack['first']:06}:{rack['last']:06}]" for rack in racks),
        "[execute:children]",
        *(rack["name"] for rack in racks),
    ]
    return {
        "site.libsonnet": json.dumps(site, indent=1),
        "site.yml": json.dumps({k.replace("roles", "condor_roles"): v for k, v in site.items()}),
        "site.cue": "package site\n" + "".join(f"{k}: {json.dumps(v)}\n" for k, v in site.items()),
        "site.k": "".join(f"_{key} = {json.dumps(value)}\n" for key, value in rest.items())
        + "".join(["_racks = [\n", *(f"    Rack {{{each}}}\n" for each in schemas), "]\n"]),
        "hosts.ini": "\n".join([*inventory, ""]),
    }
