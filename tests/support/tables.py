"""A site whose nodes are in a table."""

from tests.support.sites import TOPOLOGY

NODES = """\
name,model,rack,ip,features
c1,std,leaf1,10.77.2.1,avx ib
c2,std,leaf1,10.77.2.2,avx ib
c3,big,leaf2,10.77.2.3,
c10,std,leaf1,10.77.2.10,avx ib
"""
SITE = (
    TOPOLOGY
    + """\
hardware big { cpus = 8, memory = 16GiB }
role compute {
  for n in "nodes.csv" {
    hosts n.name { hardware = n.model, switch = n.rack, address = n.ip, features = n.features }
  }
}
slurm {
  version = "24.11", controllers = head, state = "/shared/state", nodes = compute
  switch spine { switches = leaf[1-2] }
  partition all { nodes = compute, Default = true }
}
"""
)


def save(shop, table, name="nodes.csv"):
    """Byte for byte."""
    (shop.folder / name).write_bytes(table if isinstance(table, bytes) else table.encode())
