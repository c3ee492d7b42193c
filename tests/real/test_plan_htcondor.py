"""Where HTCondor's own reader sees a difference, on any host and for any daemon, so does a plan."""

import importlib.util
import json
import random
import re
import subprocess
import sys
from itertools import pairwise

import pytest

from hacfg.htcondor import defaults
from hacfg.htcondor.config import split
from hacfg.htcondor.names import CATALOG
from hacfg.model.version import Version
from hacfg.plan.change import Kind
from hacfg.plan.compare.htcondor import gaps, values
from hacfg.plan.compare.htcondor.dependence import Dependence
from tests.htcondor.test_language import loaded
from tests.support.comparing import Compared, state_of
from tests.support.programs import require
from tests.support.sites import HTCONDOR
from tests.support.slurm import TRIXIE, Host

# Each `<a|b>` is a choice, and a mutation makes one of them anew.
SITE = (
    HTCONDOR.replace('"24.0"', f'"{CATALOG.newest}"')
    + """
htcondor {
  submit = head1
  admins = [<ann|Ann|bob>]
  define Big = '$(DETECTED_CPUS) <==|!=> 0'
  define Half = '$(DETECTED_CPUS) * <2|3>'
  define First = '"$(HOSTNAME)" == "<n1|n2>"'
  define Rack = <1|2>
  define Kill_n1 = <40|50>
  define Kill_n2 = <40|60>
  on work { NUM_CPUS = 'ifThenElse("$(HOSTNAME)" == "<n1|n2>", <8|16>, 64)' }
  verbatim '''
MAX_JOBS_RUNNING = $INT(Half)
<|KILLING_TIMEOUT = $(Kill_$(HOSTNAME))>
<|MAX_SHADOW_EXCEPTIONS = 2|SCHEDD.MAX_SHADOW_EXCEPTIONS = 3>
<|SCHEDD.Rack = 3|STARTD.Rack = 4>
MAX_JOBS_PER_OWNER = $(Rack)00
JOB_START_COUNT = <2|3>
if <$INT(Big)|!$INT(Big)|$INT(First)|$(IsSchedd)|defined Rack>
  JOB_START_COUNT = <4|5>
<elif $INT(First)|else|elif $ENV(LATE)>
  JOB_START_DELAY = <6|7>
endif
USER_JOB_WRAPPER = /opt/<wrap|Wrap>
RANK = Owner =?= "<ann|Ann>"
MAIL_FROM = $ENV(<who|WHO>)
<|MAX_HISTORY_ROTATIONS = 2>
<include ifexist : HERE/a|include ifexist : HERE/b|include command : /bin/cat HERE/c|>
<|MAX_HISTORY_ROTATIONS = 2>
'''
}
"""
)
OUT_OF_SIGHT = ("MAX_HISTORY_ROTATIONS", "MAX_JOBS_SUBMITTED")  # what each included file sets
READERS = [
    ("head1", "SCHEDD"),
    ("head1", "COLLECTOR"),
    ("n1", "STARTD"),
    ("n2", "STARTD"),
    ("n2", "TOOL"),
]
_CHOICE = re.compile(r"<([^<>]*\|[^<>]*)>")
_MACROS = re.compile(
    r"BIG|HALF|FIRST|RACK|KILL_N.|HACFG_\w+|.*\..*|P?PID|LOCAL_CONFIG_FILE|CONFIG_ROOT"
)
# A process for each reading, since the host's name is looked up once.
_READ = """\
import json, os, sys, htcondor2
for config, host, daemon, answer in json.load(sys.stdin):
    if not os.fork():
        os.environ.update(CONDOR_CONFIG=config, _CONDOR_NETWORK_HOSTNAME=host)
        htcondor2.set_subsystem(daemon)
        htcondor2.reload_config()
        with open(answer, "w") as file:
            json.dump({it.upper(): str(htcondor2.param.get(it)) for it in htcondor2.param}, file)
        os._exit(0)
    os.wait()
"""


def read(readings):
    """Every value, for each config file, host's name and daemon."""
    require(importlib.util.find_spec("htcondor2"), "the htcondor wheel")
    answers = [config.with_name(f"{at}.json") for at, (config, _, _) in enumerate(readings)]
    asked = [[str(c), h, d, str(a)] for (c, h, d), a in zip(readings, answers, strict=True)]
    environment = {"CONDOR_CONFIG": "/dev/null", "_CONDOR_NO_DNS": "true", "who": "a", "WHO": "b"}
    environment |= {"_CONDOR_NETWORK_INTERFACE": "*", "LATE": "1"}
    command, feed = [sys.executable, "-c", _READ], json.dumps(asked)
    subprocess.run(command, input=feed, text=True, env=environment, check=True, timeout=300)
    return [json.loads(each.read_text()) for each in answers]


def sites(seed):
    """A walk from site to site, in which each choice changes once."""
    chance, parts = random.Random(seed), _CHOICE.split(SITE)
    options = {at: parts[at].split("|") for at in range(1, len(parts), 2)}
    for at in options:
        parts[at] = chance.choice(options[at])
    yield "".join(parts)
    for at in chance.sample(list(options), len(options)):
        parts[at] = chance.choice([each for each in options[at] if each != parts[at]])
        yield "".join(parts)


def walk(folder, seeds):
    """For each step: the states before and after, and the options that differ for each reader."""
    for value, name in enumerate("abc", start=7):
        (folder / name).write_text("".join(f"{option} = {value}\n" for option in OUT_OF_SIGHT))
    steps = []
    for seed in seeds:
        states = [state_of(text.replace("HERE", str(folder))) for text in sites(seed)]
        readings = [
            (_written(folder / f"{seed}-{at}-{host}", state, host), f"{host}.t.test", daemon)
            for at, state in enumerate(states)
            for host, daemon in READERS
        ]
        answers = iter(read(readings))
        seen = [{reader: next(answers) for reader in READERS} for _ in states]
        for both, (was, now) in zip(pairwise(states), pairwise(seen), strict=True):
            steps.append((*both, {each: _differing(was[each], now[each]) for each in READERS}))
    return steps


def _written(path, state, host):
    """NETWORK_HOSTNAME holds only once the files are read, so conditions need the first line."""
    root = f"HOSTNAME = {host}\nSPOOL = /var/spool/condor\nuse SECURITY : recommended\n"
    path.write_text(root + "".join(each.text for each in state.hosts[host].htcondor.sources))
    return path


def _differing(old, new):
    names = (name for name in old.keys() | new.keys() if not _MACROS.fullmatch(name))
    return {name for name in names if _meaning(name, old) != _meaning(name, new)}


def _meaning(name, values):
    text = values.get(name)
    if name == "NUM_CPUS" and (
        found := re.fullmatch(r'ifThenElse\("(.*)" == "(.*)", (.*), (.*)\)', text)
    ):
        return found[3 if found[1] == found[2] else 4]
    return text and (text.lower() if name.startswith("ALLOW_") else text)


def missed(steps):
    for old, new, differing in steps:
        changes = Compared(old, new).changes
        for (host, daemon), names in differing.items():
            own = [each for each in changes if host in each.hosts]
            shown = {each.name.upper().removeprefix(f"{daemon}.") for each in own}
            if any(each.kind is Kind.LINE for each in own):
                shown.update(OUT_OF_SIGHT)
            yield from ((host, daemon, name) for name in names - shown)


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return walk(tmp_path_factory.mktemp("walk"), seeds=[1])


def test_a_plan_shows_every_difference_that_htcondor_sees(steps):
    assert sum(any(differing.values()) for _, _, differing in steps) > len(steps) / 2
    assert list(missed(steps)) == []


@pytest.mark.live  # each compares the whole walk again
@pytest.mark.parametrize(
    ("owner", "name", "blind"),
    [
        (Dependence, "details", lambda *_: ()),
        (gaps, "unread_in", lambda _: {}),
        (values, "readers_of", lambda *_: [values.Reader()]),
        (values, "normalised", lambda _, text, __: text.lower()),
    ],
    ids=["conditions", "includes", "daemons", "letter case"],
)
def test_a_plan_with_a_blind_spot_is_caught(steps, owner, name, blind, monkeypatch):
    monkeypatch.setattr(owner, name, blind)
    assert next(missed(steps), None)


def wrong_defaults(config, real):
    """`real` gives the text that HTCondor finds under each of some names."""
    names = sorted(name for name in defaults.names() | config.last.keys() if "." not in name)
    known = {name: it.text for name in names if (it := config.get(name, "TOOL")) and it.certain}
    assert len(known) > 600
    found = dict(zip(known, real(list(known)), strict=True))
    return {
        name: (text, found[name])
        for name, text in known.items()
        if split(text.lower()) != split(found[name].lower())
    }


def test_the_defaults_of_the_newest_release(tmp_path):
    def real(names):
        probes = "".join(f"PROBE{at} = $({name})\n" for at, name in enumerate(names))
        (tmp_path / "config").write_text(root + probes)
        (found,) = read([(tmp_path / "config", "n1.t.test", "TOOL")])
        return [found.get(f"PROBE{at}", "") for at in range(len(names))]

    root = "RELEASE_DIR = /usr\nLOCAL_DIR = /var\nCONDOR_HOST = cm\n"
    root += "CondorIsAdmin = true\nNO_DNS = true\n"
    release = Version(*real(["CONDOR_VERSION"]))
    if release.series > CATALOG.newest.series:
        pytest.skip(f"the wheel's {release} is newer than the catalog")
    config, _ = loaded({"condor_config": root}, release.text)
    assert wrong_defaults(config, real) == {}


def test_the_defaults_of_debians_package():
    with Host(TRIXIE.root, "n1") as host:

        def real(names):
            probes = "".join(f"PROBE{at} = <$({name})>\n" for at, name in enumerate(names))
            host.write("/etc/condor/condor_config.local", probes)
            said = host.run("condor_config_val", *(f"PROBE{at}" for at in range(len(names))))
            return re.findall(r"(?ms)^<(.*?)>$", said)

        release = host.run("condor_config_val", "CONDOR_VERSION").strip()
        wrong = wrong_defaults(loaded("", release)[0], real)
    assert wrong.keys() <= {*defaults.SET_BY_SOME_PACKAGES, "LOCAL_CONFIG_DIR"}
