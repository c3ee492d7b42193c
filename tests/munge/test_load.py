"""munged's command line, from its options file and systemd drop-ins."""

import pytest

from hacfg.diagnostics import Report, Source
from hacfg.model.systems import SYSTEMS
from hacfg.model.version import Version
from hacfg.munge.audit import audit
from hacfg.munge.load import load
from hacfg.native.image import Caveats, FilesInMemory, Image

DEFAULT = "/etc/default/munge"
DROP_IN = "/etc/systemd/system/munge.service.d/local.conf"
REPLACE = "[Service]\nExecStart=\nExecStart=/usr/sbin/munged "


def config(options=None, drop_in=None, version="0.5.16", path=DEFAULT, **facts):
    texts = {path: options, DROP_IN: drop_in}
    sources = {path: Source(path, text) for path, text in texts.items() if text is not None}
    image = Image(
        name="host",
        files=FilesInMemory(sources),
        caveats=Caveats(),
        complete=True,
        munge_version=version and Version(version),
        **facts,
    )
    return load(image, Report())


def pairs(flags):
    return [(flag.name, flag.argument) for flag in flags]


def findings(*args, **kwargs):
    report = Report()
    audit(config(*args, **kwargs), report)
    return [f"{each.severity}: {each.message}; {each.help}" for each in report]


def test_a_host_without_either_file():
    assert config() is None


@pytest.mark.parametrize(
    "text",
    [
        'OPTIONS="--force --socket=/s"',
        "OPTIONS='--forc --sock /s' # why",
        'OPTIONS="-fS/s"\r\n',
        '#OPTIONS="-v"\nOPTIONS=-M\nOPTIONS="-f \\\n  -S /s"',
        "OPTIONS=-f -S /s",
    ],
)
def test_spellings(text):
    assert pairs(config(text).flags) == [("--force", None), ("--socket", "/s")]


def test_the_last_flag_wins():
    flag = config('OPTIONS="--num-threads=2 --num 10"').get("num-threads")
    assert (flag.integer, flag.span.text) == (10, "--num 10")


def test_the_system_gives_the_version_and_an_old_unit_reads_no_file():
    loaded = config("OPTIONS=-f", version=None, path="/etc/sysconfig/munge", system=SYSTEMS["el9"])
    assert (str(loaded.version), loaded.file) == ("0.5.13", "/etc/sysconfig/munge")
    assert (loaded.is_read, loaded.flags, len(loaded.unread)) == (False, (), 1)


@pytest.mark.parametrize(
    ("options", "drop_in", "version", "is_read", "flags"),
    [
        ("OPTIONS=-f", None, "0.5.14", True, ["--force"]),
        ("OPTIONS=-f", None, None, None, ["--force"]),
        ("DAEMON_ARGS=-f", None, "0.5.11", None, ["--force"]),
        ("DAEMON_ARGS=-f", None, "0.5.15", False, []),
        ("export OPTIONS=-f", None, "0.5.15", False, []),
        ("OPTIONS=-f", REPLACE + "-M", "0.5.15", False, ["--mlockall"]),
        ("OPTIONS=-f", REPLACE + "-M $OPTIONS", "0.5.15", True, ["--mlockall", "--force"]),
        ("OPTIONS=-f", REPLACE + "$OPTIONS", "0.5.13", False, []),
        (
            "OPTIONS=-f",
            f"{REPLACE}$OPTIONS\nEnvironmentFile=-{DEFAULT}",
            "0.5.13",
            True,
            ["--force"],
        ),
        (None, '[Service]\nEnvironment="OPTIONS=-f -M"', "0.5.15", None, ["--force", "--mlockall"]),
    ],
)
def test_what_reaches_munged(options, drop_in, version, is_read, flags):
    loaded = config(options, drop_in, version)
    assert (loaded.is_read, [flag.name for flag in loaded.flags]) == (is_read, flags)


def test_nothing_is_executed_or_guessed():
    loaded = config('OPTIONS="-f --num-threads $(nproc --all) --socket={{ socket }}"')
    assert (pairs(loaded.flags), loaded.whole) == ([("--force", None)], False)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--num-treads=2", "did you mean `--num-threads`"),
        ("--num-treads 2", "did you mean `--num-threads`"),
        ("-num-threads=2", "did you mean `--num-threads`"),
        ("--s=/x", "write it out"),
        ("--listen-backlog=9", "came in 0.5.16"),
        ("--num-threads=0", "from 1"),
        ("--max-ttl=1h", "to 3600"),
        ("--key-file", "needs a value"),
        ("--syslog=yes", "takes no value"),
    ],
)
def test_what_stops_munged(flags, words):
    (finding,) = findings(f'OPTIONS="{flags}"', version="0.5.15")
    assert finding.startswith("error")
    assert words in finding


def test_an_unknown_release_may_have_any_flag():
    assert not findings("OPTIONS=--listen-backlog=-1", version=None)


def test_a_flag_that_munged_never_gets_is_no_error():
    assert findings("OPTIONS=--what", version="0.5.13")[0].startswith("warning")
