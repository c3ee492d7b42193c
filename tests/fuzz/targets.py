"""What is fuzzed. A target takes any bytes, and raises only for a defect of hacfg's."""

import re
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hacfg.checks.pages import pages
from hacfg.compiler import compile_source
from hacfg.diagnostics import Report, formats, render
from hacfg.diagnostics.folding import folded
from hacfg.diagnostics.limits import OverLimit
from hacfg.htcondor.classad import syntax as classad
from hacfg.htcondor.constant import evaluate
from hacfg.htcondor.load import load as load_htcondor
from hacfg.linter import lint
from hacfg.model import hostlist
from hacfg.model.version import Version
from hacfg.native.image import Caveats, FilesInMemory, Image
from hacfg.slurm.load import load as load_slurm
from hacfg.slurm.values import expand_hosts
from hacfg.syntax.files import decode
from tests.support import refusals, tables
from tests.support.examples import examples_of
from tests.support.plugin_files import CASES

ROOT = Path(__file__).parents[2]
# One input holds all of a host's files, each after such a line. Its first line is the release.
_TABLE = b"==> nodes.csv\n"
_HEADING = re.compile(rb"^==> ((?:config\.d/)?\w[\w.-]{0,40})\n", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], object]
    seeds: Callable[[], Iterable[bytes]]
    tokens: str  # separated by blanks; `~` stands for a blank


def _shown(findings):
    for finding in findings:
        assert 0 <= finding.span.start <= finding.span.end <= len(finding.span.source.text)
        render.as_text(finding)
        formats.as_github(finding)
    return findings


def _site(data):
    with tempfile.TemporaryDirectory() as folder:
        return _shown(compile_source(decode(f"{folder}/site.hac", data)).findings)


def _site_with_table(data):
    site, _, table = data.partition(_TABLE)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nodes.csv").write_bytes(table)
        return _shown(folded(compile_source(decode(f"{folder}/site.hac", site)).findings))


def _unpacked(main_file, data):
    first_line, _, rest = data.partition(b"\n")
    release = first_line.decode() if re.fullmatch(rb"\d\d?\.\d\d?", first_line) else None
    first, *pieces = _HEADING.split(rest)
    names = [main_file, *map(bytes.decode, pieces[::2])]
    return release, dict(zip(names, [first, *pieces[1::2]], strict=True))


def _loaded(load, folder, main_file, release_flag, data):
    """Without the rules and the disk, many times as many inputs get a turn."""
    release, files = _unpacked(main_file, data)
    image = Image(
        name="host",
        files=FilesInMemory({f"/{folder}/{n}": decode(n, text) for n, text in files.items()}),
        caveats=Caveats(),
        complete=True,
        **{release_flag: release and Version(release)},
    )
    report = Report()
    try:
        return load(image, report)
    except OverLimit:
        return None
    finally:
        _shown(report)


def _htcondor_reader(data):
    config = _loaded(load_htcondor, "etc/condor", "condor_config.local", "htcondor_version", data)
    for each in config.definitions if config else ():
        if each.given and (value := config.get(each.key, "SCHEDD")):
            assert value.integer is None or isinstance(value.integer, int)


def _slurm_reader(data):
    if config := _loaded(load_slurm, "etc/slurm", "slurm.conf", "slurm_version", data):
        assert all(line.cpus > 0 for line in config.nodes)
        for group in (*config.partitions, *config.node_sets):
            assert all(map(config.node_lines.__contains__, group.nodes))


def _native(folder, main_file, release_flag, data):
    release, files = _unpacked(main_file, data)
    with tempfile.TemporaryDirectory() as image:
        etc = Path(image, folder)
        (etc / "config.d").mkdir(parents=True)
        for name, content in files.items():
            if name != "config.d":
                (etc / name).write_bytes(content)
        return _shown(lint(image, **{release_flag: release}).diagnostics)


def _expression(data):
    text = decode("", data).text
    for units in (False, True):
        tree = classad.parse(text, units)
        if isinstance(tree, classad.Node):
            assert all(0 <= node.start <= node.end <= len(text) for node in tree.walk())
        elif tree:
            assert 0 <= tree.offset <= len(text)
    evaluate(text)


def _host_list(data):
    text = decode("", data).text
    with suppress(ValueError):
        hostlist.expand_all(text)
    try:
        names = list(expand_hosts(text)[:5000])
    except ValueError:
        return
    hostlist.describe(names)
    assert hostlist.natural_order(names) == sorted(names, key=hostlist.natural_key)
    for suffixes in (False, True):
        patterns = hostlist.fold(names, suffixes=suffixes)
        assert [name for pattern in patterns for name in hostlist.expand(pattern)] == names


def _sites():
    files = [*ROOT.glob("specs/*.hac"), *ROOT.glob("tests/real/drills/*.hac")]
    return [file.read_bytes() for file in sorted(files)]


def _hosts(folder, releases):
    trees = (ROOT / "generated", ROOT / "tests/incidents")
    for number, etc in enumerate(sorted(it for tree in trees for it in tree.rglob(folder))):
        files = sorted(file for file in etc.rglob("*") if file.is_file())
        parts = (f"==> {it.relative_to(etc)}\n".encode() + it.read_bytes() for it in files)
        text = re.sub(rb"(?m)^(?:#.*)?\n", b"", b"\n".join(parts))
        yield releases[number % len(releases)] + b"\n" + text


_pools = partial(_hosts, "etc/condor", [b"24.0", b"", b"8.8", b"25.0", b"9.0"])
_clusters = partial(_hosts, "etc/slurm", [b"24.11", b"", b"22.05", b"17.11", b"25.05"])


def _packed(release, files):
    """Files that an example keeps beside the main one are named by their last part."""
    parts = (f"==> {Path(name).name}\n{text}" for name, text in files.items())
    return f"{release}\n{''.join(parts)}".encode()


def _plugin_files():
    for release, cases in CASES.items():
        yield from (_packed(release, refusals.files_of("slurm", text)) for text, _ in cases)


def _pages_with(pattern):
    """The examples of HTCondor's rules that have such a line."""
    for example in (each for page in pages().values() for each in examples_of(page)):
        if example.text.startswith("==> ") and re.search(pattern, example.text):
            text = re.sub(r"(?m)^==> (?:.+: )?([^/\s]+\.conf)$", r"==> config.d/\1", example.text)
            yield b"25.0\n" + text.replace("==> /etc/condor/", "==> ").encode()


def _entry_points():
    return (it.replace(b"/etc/condor/", b"/etc/condor-ce/") for it in _pages_with(_READERS))


def _values(pattern, seeds):
    return sorted({value for seed in seeds() for value in re.findall(pattern, seed)})


_NUMBERS = "0 -1 010 0x10 1e999 1.5 4294967296 99999999999999999999 \u0663 \u00b2 "
_READERS = "MAP_?FILE|MAPDATA|TRANSFORM|JOB_ROUTER"
_RANGES = "[ ] , - [1-3] [01-10] [1,5] [9-10] [0-65536] % "
_CLASSAD = """&& || =?= =!= == <= << >> >>> ?: ? : ! / % * ( ) { } [ ] ; /* */ // " ' \\" $(A) 4G
    ~is~ ~isnt~ true false undefined error MY. TARGET. Memory ifThenElse( strcat( int( real( """

TARGETS = {
    "htcondor": Target(
        partial(_native, "etc/condor", "condor_config.local", "htcondor_version"),
        _pools,
        _NUMBERS
        + _CLASSAD
        + """if~ elif~ else endif defined~ version~>=~ use~ROLE: use~FEATURE: use~POLICY:
        use~SECURITY: GPUs( include~:~ include~ifexist~:~ include~command~:~ error~: @=end @end +=
        $( $(A:b) $$( $ENV( $INT( $REAL( $STRING( $EVAL( $SUBSTR( $CHOICE( $Fpq( $RANDOM_INTEGER(
        ,%d ,%x {{ }} {% <% | SCHEDD. LOCAL_CONFIG_FILE= LOCAL_CONFIG_DIR= AUTO_USE_ROLE_Submit=
        LOCAL_CONFIG_DIR_EXCLUDE_REGEXP= /etc/condor/ ==>~condor_config NUM_SLOTS_TYPE_1=
        SLOT_TYPE_1= START= LOWPORT= HIGHPORT= NETWORK_INTERFACE= <10.0.0.1:9618?sock=a> [::1] """,
    ),
    "slurm": Target(
        partial(_native, "etc/slurm", "slurm.conf", "slurm_version"),
        _clusters,
        _NUMBERS
        + _RANGES
        + """Include~ %c " \\ # {{ }} {% ${A} NodeName= NodeSet= PartitionName= DownNodes= DEFAULT
        ALL UNLIMITED ~Nodes= ~NodeAddr= ~NodeHostname= ~Port= ~CPUs= ~Sockets= ~Boards=
        ~ThreadsPerCore= ~RealMemory= ~MemSpecLimit= ~CpuSpecList= ~Gres=gpu: ~Feature= ~MaxTime=
        ~DefMemPerCPU= ~Alternate= SwitchName= ~Switches= Name=gpu ~File=/dev/nvidia ~Count= ~Cores=
        SlurmctldHost= SlurmctldPort= SrunPortRange= SuspendExcNodes= SchedulerParameters= 1-00:00
        ==>~gres.conf ==>~topology.conf ==>~slurmdbd.conf""",
    ),
    "classad": Target(_expression, partial(_values, rb" = (.+)", _pools), _NUMBERS + _CLASSAD),
    "hostlist": Target(
        _host_list, partial(_values, rb"(?:Node\w+|Switches)=(\S+)", _clusters), _NUMBERS + _RANGES
    ),
    "hac": Target(
        _site,
        _sites,
        _NUMBERS
        + _RANGES
        + '''{ } ( ) " """ ${ = += -= + & site~ role~ hosts~ hardware~ network~ storage~ group~
        const~ extends~ include~ allow~ on~ partition~ verbatim~ htcondor slurm munge all true
        dynamic address version 256GiB 1h30m 10.0.0.0/8 fd00::1''',
    ),
}
TARGETS["table"] = Target(
    _site_with_table,
    lambda: [tables.SITE.encode() + _TABLE + tables.as_bytes(it) for it in tables.SAVED.values()],
    TARGETS["hac"].tokens + """ for~x~in~ [a,b] n.name n.ip "${n.rack}" override~ ; "" $( /24""",
)
TARGETS["htcondor-reader"] = replace(TARGETS["htcondor"], run=_htcondor_reader)
TARGETS["slurm-reader"] = replace(TARGETS["slurm"], run=_slurm_reader)
TARGETS["maps-and-routes"] = replace(
    TARGETS["htcondor"],
    seeds=partial(_pages_with, _READERS),
    tokens=TARGETS["htcondor"].tokens
    + r""" SSL~ SCITOKENS~ KERBEROS~ *~ @include~ /i ^ $ \1 (?<n> (?i) [^ {2,1} .* ++ \Q
    CERTIFICATE_MAPFILE= CERTIFICATE_MAPFILE_ASSUME_HASH_KEYS= CLASSAD_USER_MAPDATA_A
    KERBEROS_MAP_FILE= JOB_TRANSFORM_NAMES=
    JOB_TRANSFORM_A JOB_ROUTER_ROUTE_NAMES= JOB_ROUTER_ROUTE_A JOB_ROUTER_ENTRIES=
    SET~ EVALSET~ DEFAULT~ EVALMACRO~ COPY~ RENAME~ DELETE~ REQUIREMENTS~ UNIVERSE~ NAME~ TRANSFORM
    $(MY.A) set_ eval_set_ copy_ GridResource= EXTENDED_SUBMIT_COMMANDS""",
)
TARGETS["entry-point"] = replace(
    TARGETS["maps-and-routes"],
    run=partial(_native, "etc/condor-ce", "condor_config", "htcondor_version"),
    seeds=_entry_points,
)
TARGETS["plugin-files"] = replace(
    TARGETS["slurm"],
    seeds=_plugin_files,
    tokens=TARGETS["slurm"].tokens
    + """ -~ :~ ~~ { } ' --- &a *a <<: !!int | > null topology: tree: switches: switch: children:
    nodes: block: blocks: block_sizes: flat: torus3d: dims: cluster_default: resource: layers:
    count: BlockName= BlockSizes= BasePath= Dirs= Feature= Helper=
    required~ optional~ include~ *.conf
    ==>~topology.yaml ==>~resources.yaml ==>~namespace.yaml ==>~job_container.conf ==>~helpers.conf
    ==>~plugstack.conf ==>~oci.conf ==>~acct_gather.conf ==>~burst_buffer.conf ==>~mpi.conf""",
)
