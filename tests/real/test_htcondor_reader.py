"""hacfg's reading of config files against HTCondor's own, from its Python wheel."""

import importlib.util
import json
import subprocess
import sys
from itertools import repeat

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hacfg.htcondor import defaults
from hacfg.htcondor.config import split
from hacfg.htcondor.names import BUILT_IN, CATALOG
from hacfg.htcondor.unrecorded import is_unrecorded, may_be_unchanged
from hacfg.htcondor.write import CONFIG
from hacfg.model.version import Version
from hacfg.native.configuration import Setting
from tests.htcondor.test_language import APPENDED, FATAL, VALUES, loaded, text_of
from tests.native.test_saved_files import CHOKING, HARMLESS
from tests.support.programs import require
from tests.support.strategies import AWKWARD_TEXT, written

# The wheel gives typed values for the options that it knows; through a macro they stay text.
_ASK = """\
import json, sys, htcondor2
if sys.argv[1]:
    htcondor2.set_subsystem(sys.argv[1])
    htcondor2.reload_config()
print(json.dumps([htcondor2.param.get(name) for name in sys.argv[2:]]))
"""
# Reads each config in a process of its own, since one that is refused ends the process.
_ASK_EACH = """\
import json, os, sys, htcondor2
for path in sys.argv[1:]:
    if not os.fork():
        os.environ["CONDOR_CONFIG"] = path
        htcondor2.reload_config()
        values = {name.upper(): str(htcondor2.param.get(name, "")) for name in htcondor2.param}
        with open(path + ".json", "w") as answer:
            json.dump(values, answer)
        os._exit(0)
    os.wait()
"""
_SITE = "RELEASE_DIR = /usr\nLOCAL_DIR = /var\nCONDOR_HOST = cm\nCondorIsAdmin = true\n"
_ARGUMENTS = ["1", "0", "3", "4", "e", "f"]


@pytest.fixture
def ask(tmp_path):
    require(importlib.util.find_spec("htcondor2"), "the htcondor wheel")

    def run(text, *names, subsystem=""):
        """The values, or None if HTCondor refuses the text."""
        (config := tmp_path / "condor_config").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        done = subprocess.run(
            [sys.executable, "-c", _ASK, subsystem, *names],
            env={"CONDOR_CONFIG": str(config), "_CONDOR_NO_DNS": "true"},
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        return None if done.returncode else json.loads(done.stdout)

    return run


@pytest.mark.parametrize(("text", "expected"), VALUES + APPENDED)
def test_value(ask, text, expected):
    [value] = ask(text, "A")
    assert ((value or "").strip() or None) == expected


@pytest.mark.parametrize("text", [text for text, _ in FATAL])
def test_fatal(ask, text):
    assert ask(text, "A") is None


def test_prefixes(ask):
    text = "B = 1\nSCHEDD.B = $(B) 2\nB = 3\nif $(IsSchedd)\nC = 4\nendif\nA = $(B) $(C)"
    config, _ = loaded({"condor_config": text})
    assert ask(text, "A", subsystem="SCHEDD") == [text_of(config, "A", "SCHEDD")] == ["1 2 4"]


@pytest.mark.parametrize(
    "line",
    [
        "ROLE : get_htcondor_submit, Execute, CentralManager",
        "SECURITY : recommended(alice, bob@*, carol@*)",
        "POLICY : DESKTOP, HOLD_IF_MEMORY_EXCEEDED, LIMIT_JOB_RUNTIMES(60)",
        "FEATURE : GPUs(-extra), ChildCollector(2), StaticSlots(1, 4)",
    ],
)
def test_metaknob(ask, line):
    text = f"RELEASE_DIR = /usr\nLOCAL_DIR = /var\nCONDOR_HOST = cm\nuse {line}\n"
    config, _ = loaded({"condor_config": text}, CATALOG.newest.text)
    values = [config.get(key) for key in sorted({each.key for each in config.definitions})]
    certain = {value.name: value.text for value in values if value and value.certain}
    probes = {f"PROBE{n}": name for n, name in enumerate(certain)}
    text += "".join(f"{probe} = $({name})\n" for probe, name in probes.items())
    real = dict(zip(certain, ask(text, *probes), strict=True))
    # A boolean that equals the default takes the default's capitals.
    assert {name: value.strip().lower() for name, value in real.items()} == {
        name: value.lower() for name, value in certain.items()
    }


@pytest.fixture
def ask_each(tmp_path):
    require(importlib.util.find_spec("htcondor2"), "the htcondor wheel")

    def run(texts):
        """For each text every value, or None if HTCondor refuses it."""
        paths = [tmp_path / str(n) for n in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        subprocess.run(
            [sys.executable, "-c", _ASK_EACH, *paths],
            env={"CONDOR_CONFIG": "/dev/null", "_CONDOR_NO_DNS": "true"},
            capture_output=True,
            check=True,
            timeout=300,
        )
        answers = (path.with_suffix(".json") for path in paths)
        return [json.loads(each.read_text()) if each.exists() else None for each in answers]

    return run


def test_the_catalog_has_every_option_with_a_default(ask_each):
    [real] = ask_each([_SITE])
    assert Version(real["CONDOR_VERSION"]).series == CATALOG.newest.series
    plain = {name for name in real if "." not in name}
    assert len(plain) > 800
    assert [name for name in sorted(plain) if not BUILT_IN.find(name)] == []


def test_every_metaknob_with_each_number_of_arguments(ask_each):
    """It is refused by both or neither. What is certain is right, and all that changes is seen."""
    uses = [
        f"use {name}({', '.join(_ARGUMENTS[:count])})\n"
        for name in defaults.metaknobs()
        if (metaknob := defaults.metaknob(name, CATALOG.newest)) and "UPGRADE" not in name
        for count in (range(len(_ARGUMENTS) + 1) if "<" in str(metaknob.facts) else (0, 1))
    ]
    read = [loaded({"condor_config": _SITE + use}, CATALOG.newest.text) for use in uses]
    keys = [sorted({each.key for each in config.definitions}) for config, _ in read]
    probes = ["".join(f"PROBE{n} = $({key})\n" for n, key in enumerate(each)) for each in keys]
    before, *answers = ask_each([_SITE, *map("".join, zip(repeat(_SITE), uses, probes))])
    assert len(uses) > 250
    for use, (config, findings), own, real in zip(uses, read, keys, answers, strict=True):
        assert bool(findings) == (real is None), use
        for n, key in enumerate(own if real else ()):
            value, text = config.get(key), real.get(f"PROBE{n}", "")
            if not value or value.certain:
                assert split(value.text.lower() if value else "") == split(text.lower()), (use, key)
            elif value.resolved and not may_be_unchanged(value.text):
                assert text, (use, key)
        changed = {key for key in real or () if real[key] != before.get(key, "")}
        # HTCondor takes one metaknob's warning for an assignment.
        for key in changed - {*own, "PID", "PPID", "WARNING"}:
            # A default may follow another option, or have a random part.
            default = defaults.default(key, config.version) or ""
            assert key.startswith("PROBE") or "$" in default or is_unrecorded(default), (use, key)


@settings(max_examples=6, suppress_health_check=list(HealthCheck))
@given(st.lists(AWKWARD_TEXT, min_size=150, max_size=150))
def test_htcondor_reads_what_hacfg_writes(ask, values):
    """One process judges many values. Macros are left out, since it would expand them."""
    entries = [
        Setting(f"V{n}", it.replace("$(", "("), multiline=True) for n, it in enumerate(values)
    ]
    source, kept = written(CONFIG, entries)
    meant = dict(pair for entry in kept for pair in CONFIG.meaning(entry))
    assert dict(zip(meant, (it or "" for it in ask(source.text, *meant)), strict=True)) == meant


@pytest.mark.parametrize("variant", [*HARMLESS, *CHOKING])
def test_htcondor_misreads_just_the_files_that_lint_says(ask, variant):
    text = "# Géré\nA = x,\\\n  y\nB @=end\n  z\n@end\nC = 3\n"
    save = HARMLESS.get(variant) or CHOKING[variant][0]
    assert (ask(save(text), "A", "B", "C") == ["x,y", "z", "3"]) == (variant in HARMLESS)
