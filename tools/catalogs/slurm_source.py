"""The tables that Slurm's parsers are given, read from its C source."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.model.version import Version
from tools.catalogs.upstream import RefreshError, Upstream

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_ARRAY = re.compile(r"s_p_options_t\s+(\w+)\s*\[\]\s*=\s*\{(.*?)\}\s*;", re.DOTALL)
_ROW = re.compile(
    r'\{\s*(?:\.key\s*=\s*)?"(\w+)"\s*,\s*(?:\.type\s*=\s*)?(S_P_\w+)'
    r"(?:\s*,\s*(?:\.handler\s*=\s*)?(?!NULL)(\w+))?"
)
_CONF = "src/common/read_config.c"
_TOPOLOGY = "src/plugins/topology/"


@frozen
class Key:
    name: str
    type: str
    handler: str


@frozen
class _Location:
    """Where one table of the catalog is in the source. Files move between releases."""

    path: str
    array: str
    marker: str = ""  # a key that tells it from an array of the same name

    def holds(self, path: str, array: str, keys: list[Key]) -> bool:
        is_marked = not self.marker or any(key.name == self.marker for key in keys)
        return bool(re.match(self.path, path) and re.fullmatch(self.array, array) and is_marked)


_LOCATIONS = {
    "slurm": _Location(_CONF, "slurm_conf_options"),
    "node": _Location(_CONF, "_nodename_options"),
    "partition": _Location(_CONF, "_partition_options"),
    "nodeset": _Location(_CONF, "_nodeset_options"),
    "downnodes": _Location(_CONF, "_downnodes_options"),
    "frontend": _Location(_CONF, "_frontend_options"),
    "poweraction": _Location(_CONF, "_power_action_options"),
    "slurmdbd": _Location("src/slurmdbd/read_config.c", "options"),
    "cgroup": _Location(r"src/\w+/\w*cgroup\w*\.c", "options"),
    "gres-file": _Location(r"src/\w+/gres\.c", "_gres(_conf)?_options", "NodeName"),
    "gres": _Location(r"src/\w+/gres\.c", "_gres_options", "Count"),
    # Each plugin names the lines of topology.conf in `x_options`, and their keys in `_x_options`.
    "topology": _Location(_TOPOLOGY + "(?!hypercube)", r"[a-z]\w*_options"),
    "switch": _Location(_TOPOLOGY + "tree/", "_switch_options"),
    "block": _Location(_TOPOLOGY + "block/", "_block_options"),
    "ring": _Location(_TOPOLOGY + "ring/", "_ring_options"),
}
_OF_PLUGINS = {
    "acct-gather": _Location(r"src/plugins/acct_gather_", "options"),
    "burst-buffer": _Location(r"src/plugins/burst_buffer/common/", "bb_options"),
    "helpers": _Location(r"src/plugins/node_features/helpers/", "conf_options"),
    "helper": _Location(r"src/plugins/node_features/helpers/", "feature_options"),
    "job-container": _Location(r"src/plugins/\w+/tmpfs/", "options"),
    "base-path": _Location(r"src/plugins/\w+/tmpfs/", "ns_options"),
    "mpi": _Location(r"src/plugins/mpi/", r"\w+_options"),
    "oci": _Location(r"src/.*oci_conf\w*\.c", "options"),
}
# The mappings of the YAML files, by the names of their parsers in the newest data_parser plugin.
_MAPPINGS = {
    "yaml-topology": "TOPOLOGY_CONF",
    "yaml-flat": "TOPOLOGY_FLAT_CONFIG",
    "yaml-tree": "TOPOLOGY_TREE_CONFIG",
    "yaml-switch": "SWITCH_CONFIG",
    "yaml-blocks": "TOPOLOGY_BLOCK_CONFIG",
    "yaml-block": "BLOCK_CONFIG",
    "yaml-rings": "TOPOLOGY_RING_CONFIG",
    "yaml-ring": "RING_CONFIG",
    "yaml-toruses": "TOPOLOGY_TORUS3D_CONFIG",
    "yaml-torus": "TORUS3D_CONFIG",
    "yaml-placement": "TORUS3D_PLACEMENT",
    "yaml-region": "TORUS3D_REGION",
    "yaml-dims": "TORUS3D_DIMS",
    "yaml-namespaces": "NAMESPACE_FULL_CONF",
    "yaml-node-conf": "NAMESPACE_NODE_CONF",
    "yaml-namespace": "NAMESPACE_CONF",
    "yaml-dir-conf": "NAMESPACE_DIR_CONF",
    "yaml-resource": "H_RESOURCE",
    "yaml-layer": "H_LAYER",
    "yaml-variable": "H_VARIABLE",
}
_MAPPING = re.compile(r"parser_t PARSER_ARRAY\((\w+)\)\[\] = \{(.*?)^\};", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r'add_c?parse(?:_req)?\((\w+),(?:\s*[\w.]+,)?\s*"(\w+)"')
_SCALARS = {"BOOL": "S_P_BOOLEAN", **{it: f"S_P_{it}" for it in ("STRING", "UINT16", "UINT32")}}
PLUGIN_TABLES = (*_OF_PLUGINS, *_MAPPINGS)  # which have a catalog file of their own


def version_of(upstream: Upstream) -> Version:
    found = re.search(r"^\s*Version:\s*(\d+\.\d+\.\d+)", upstream.read("META"), re.MULTILINE)
    if not found:
        raise RefreshError(f"META of {upstream.tag} names no version")
    return Version(found[1])


def parser_tables(upstream: Upstream) -> dict[str, dict[str, Key]]:
    """For each table of the catalog, its keys by upper-case name: none if it was not found."""
    arrays = list(_arrays(upstream))
    return {
        table: {
            key.name.upper(): key
            for path, array, keys in arrays
            if location.holds(path, array, keys)
            for key in keys
        }
        for table, location in (_LOCATIONS | _OF_PLUGINS).items()
    } | _mappings(upstream)


def _mappings(upstream: Upstream) -> dict[str, dict[str, Key]]:
    paths = upstream.files_with("PARSER_ARRAY", "src/plugins/data_parser/*/parsers.c")
    bodies = dict(_MAPPING.findall(upstream.read(max(paths)))) if paths else {}
    return {
        table: {
            name.upper(): Key(name, _SCALARS.get(kind, kind), "" if kind in _SCALARS else kind)
            for kind, name in _FIELD.findall(bodies.get(parser, ""))
        }
        for table, parser in _MAPPINGS.items()
    }


def _arrays(upstream: Upstream) -> Iterator[tuple[str, str, list[Key]]]:
    for path in upstream.files_with("s_p_options_t", "src/*.c"):
        if any(re.match(location.path, path) for location in (_LOCATIONS | _OF_PLUGINS).values()):
            for array, rows in _ARRAY.findall(_COMMENT.sub("", upstream.read(path))):
                yield path, array, [Key(*row) for row in _ROW.findall(rows)]
