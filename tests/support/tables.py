"""A site whose nodes are in a table."""

import csv
import io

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


HEADER, *ROWS = list(csv.reader(io.StringIO(NODES)))


def written(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


NETBOX = [
    ["ID", "Name", "Comments", "MODEL", " Rack ", "IP", "Features"],
    *(
        [at, name, 'two\nlines; a "word", é', model, rack, f"{ip}/16", features.replace(" ", ", ")]
        for at, (name, model, rack, ip, features) in enumerate(ROWS)
    ),
]
SAVED = {
    "semicolons": written([HEADER, *ROWS], delimiter=";"),
    "sep": "sep=;\r\n" + written([HEADER, *ROWS], delimiter=";"),
    "unicode-text": written([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "mark": NODES.encode("utf-8-sig"),
    "old-mac": NODES.replace("\n", "\r").rstrip(),
    "quoted": written([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "quoted-and-padded": written([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace(",", " , "),
    "blank-rows": NODES.replace("\n", "\n\n,,,,\n \n"),
    "titles": "Nodes; as of May, by name\nname\n\n" + NODES,
    "short-rows": NODES.replace(",\n", "\n"),
    "trailing-commas": NODES.replace("\n", ",,\n"),
    "joined-exports": NODES.replace("c3", ",".join(HEADER) + "\nc3"),
    "netbox": written(NETBOX).encode("cp1252"),
    "footnote": written([*NETBOX, ["* on loan"]], delimiter=";"),
    "others-twice": written([[*row, "note", "note"] for row in (HEADER, *ROWS)]),
}


def save(shop, table, name="nodes.csv"):
    (shop.folder / name).write_bytes(as_bytes(table))


def as_bytes(table):
    return table if isinstance(table, bytes) else table.encode()
