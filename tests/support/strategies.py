"""Hypothesis strategies that several tests share. None uses `from_regex`, which is slow."""

from hypothesis import strategies as st

from hacfg.diagnostics import Source
from hacfg.native.configuration import Setting


def _run(head, tail, low, width, size):
    return [f"{head}{number:0{width}}{tail}" for number in range(low, low + size)]


_RUNS = st.builds(
    _run,
    head=st.sampled_from(["a", "b", "a-", "a1n", "a2n", "a02n", "a10n", "10.0."]),
    tail=st.sampled_from(["", "", "-ib", "-ib0", ".t.test"]),
    low=st.sampled_from([0, 1, 2, 3, 8, 9, 10, 98, 100, 999_999_998]),
    width=st.integers(1, 3),
    size=st.integers(1, 4),
)
# Runs of consecutive numbers, which cross powers of ten, meet, overlap and differ in width.
HOST_NAMES = st.lists(_RUNS | st.sampled_from([["a"], ["login"]]), max_size=10).map(
    lambda runs: [name for run in runs for name in run]
)

# Heavy in what some native format gives a meaning to.
_PIECES = [*"\\\"'#=:;,@%${}[]() \t\néx1\u00a0", "@end", "if ", "word", "/a/b", "\\\n"]
AWKWARD_TEXT = st.lists(st.sampled_from(_PIECES), max_size=8).map("".join)


def settings_named(*names):
    return st.builds(Setting, st.sampled_from(names), AWKWARD_TEXT, multiline=st.booleans())


def written(native, entries):
    """The text of the entries that a format does not refuse, and those entries."""
    lines = []
    for entry in entries:
        try:
            lines.append((native.encode(entry) + "\n", entry))
        except ValueError:
            continue
    return Source("", "".join(line for line, _ in lines)), [entry for _, entry in lines]


def _some(*statements):
    return st.lists(st.sampled_from(statements), unique=True, max_size=4)


def _block(head, *statements):
    return "\n".join([f"{head} {{", *filter(None, statements), "}"])


@st.composite
def valid_sites(draw):
    """The text of a site with either scheduler or both, in which hacfg must find no error."""
    heads, racks = draw(st.integers(1, 3)), range(draw(st.integers(1, 3)))
    has_addresses, has_switches = draw(st.booleans()), draw(st.booleans())
    schedulers = draw(st.sampled_from([[_htcondor], [_slurm], [_htcondor, _slurm]]))
    spell = draw(st.sampled_from([str, str.upper, "{}.t.test".format, "{}.Lab.test".format]))
    system = draw(st.sampled_from(["debian12", "debian13", "ubuntu24", "el8", "rocky9"]))

    def hosts(prefix, net, count, *facts):
        address = f"address = 10.77.{net}.[1-{count}]" if has_addresses else ""
        return _block(f"hosts {spell(f'{prefix}[01-{count:02}]')}", address, *facts)

    parts = [
        _block("site t", 'domain = "t.test"', f"os = {system}", "network = lan"),
        "network lan { subnet = 10.77.0.0/16 }",
        "user condor { uid = 950 }\nuser slurm { uid = 951 }",
        _block("role head", hosts("head", 100, heads)),
        _block("role login", hosts("login", 101, draw(st.integers(1, 2)))),
        'storage shared { path = "/shared", mounted_on = head + login + work }',
    ]
    for rack in racks:
        facts = [f"hardware = kind{rack}", *draw(_some("features = [ib, avx2]", "os = el9"))]
        facts += [f"switch = leaf{rack}"] if has_switches and _slurm in schedulers else []
        parts.append(_block(f"hardware kind{rack}", *draw(_hardware())))
        parts.append(
            _block("role work", hosts(f"r{rack}n", rack, draw(st.integers(1, 12)), *facts))
        )
    if has_switches and _slurm in schedulers:
        parts.append(f"slurm {{ switch top {{ switches = leaf[0-{racks[-1]}] }} }}")
    parts.append(f"group canary {{ hosts = {spell('r0n01')} }}")
    return "\n".join([*parts, *(draw(each(heads, racks)) for each in schedulers), ""])


@st.composite
def _hardware(draw):
    shape = draw(st.sampled_from(["cpus = {}", "sockets = 2, cores_per_socket = {}"]))
    extras = _some(
        f"memory = {draw(st.integers(2, 900))}GiB",
        "gpu a100 { count = 2 }",
        "gres scratch { count = 2GiB }",
    )
    return [shape.format(draw(st.integers(1, 64))), *draw(extras)]


@st.composite
def _htcondor(draw, heads, racks):
    version = draw(st.sampled_from(["10.0", "23.0", "23.9", "24.0", "25.0"]))
    queue = (
        'queue main { hosts = head, spool = "/shared/q", auth_dir = "/shared/a", clients = login }'
    )
    submit = draw(st.sampled_from(["submit = login", "submit = head", *[queue] * (heads > 1)]))
    extras = _some(
        "collectors = 2",
        "port = 9700",
        "admins = [alice]",
        "MAX_HISTORY_LOG = 1GiB",
        'use "POLICY:Always_Run_Jobs"',
        "on canary { START = 'TARGET.RequestCpus <= 4' }",
        f"on kind{racks[-1]} {{ define IsFast = true, STARTD_ATTRS += [IsFast] }}",
        "verbatim '''\nif version >= 23.0\nMAX_JOBS_RUNNING = 500\nendif\n'''",
    )
    duties = f'version = "{version}", managers = head, execute = work'
    return _block("htcondor", duties, submit, *draw(extras))


@st.composite
def _slurm(draw, heads, racks):
    version = draw(st.sampled_from(["22.05", "23.02.7", "23.11", "24.11", "25.05"]))
    extras = _some(
        "configless = true",
        "clients = login",
        "on canary { Weight = 7 }",
        "cgroup { ConstrainCores = true }",
        'accounting { hosts = login, password_file = "/etc/slurm/pw", PurgeJobAfter = 30d }',
        "SchedulerParameters = [bf_continue]",
        *["auth = slurm"] * (version >= "23.11"),
    )
    limits = _some("MaxTime = 2d", "DefaultTime = 90m", "Hidden = true")
    partitions = [
        _block(f"partition p{rack}", f"nodes = kind{rack} + canary", *draw(limits))
        for rack in racks
    ]
    duties = f'version = "{version}", controllers = head, state = "/shared/state", nodes = work'
    return _block("slurm", duties, *draw(extras), *partitions)
