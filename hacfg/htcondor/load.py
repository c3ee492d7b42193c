"""Loads an image's HTCondor files as its daemons would."""

from functools import cache

from attrs import evolve

from hacfg.diagnostics import Report
from hacfg.htcondor.config import Config
from hacfg.htcondor.defaults import root_file
from hacfg.htcondor.definitions import Macros
from hacfg.htcondor.infer import OLDEST, infer
from hacfg.htcondor.interpreter import Interpreter
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.order import Loader
from hacfg.htcondor.size_limits import check_sizes
from hacfg.model.version import Version
from hacfg.native.image import CONDOR_DIR, Caveats, Image

_MOST_DAEMONS = 20


def load(image: Image, report: Report) -> Config | None:
    """None if the image has no HTCondor files.

    Reports each line that would stop a daemon, and carries on. It reads only `image.files`, runs
    no program, and notes in `image.caveats` what it took for granted and what it could not see.
    """
    files = image.files
    mains = (root_file(image), f"{image.condor_dir}/condor_config.local")
    if not (any(map(files.read, mains)) or files.names(f"{image.condor_dir}/config.d")):
        return None
    version = _version(image)
    common = _read(image, version, report)
    check_sizes(common)
    _note_caveats(image, common)

    @cache
    def read_by(prefixes: tuple[str, ...]) -> Config:
        if prefixes and not common.varies:
            return read_by(())
        read = _read(image, version, Report(), prefixes) if prefixes else common
        return Config(read.macros, read.definitions, read.sources.values(), read.gaps, read_by)

    config = read_by(())
    if common.varies:  # a line may be read by one daemon only
        for daemon in config.daemons[:_MOST_DAEMONS]:
            _note_caveats(image, _read(image, version, report, (daemon,)))
    return config


def _read(
    image: Image, version: Version, report: Report, prefixes: tuple[str, ...] = ()
) -> Interpreter:
    interpreter = Interpreter(Macros(image, version, image.complete), report, prefixes)
    Loader(interpreter).load()
    return interpreter


def _version(image: Image) -> Version:
    given = image.htcondor_version
    if given and not given.at_least(OLDEST):
        image.caveats.assume(f"HTCondor {given} reads its config as {OLDEST}, the oldest known")
    if given:
        return given
    trial = _read(evolve(image, caveats=Caveats()), CATALOG.newest, Report())
    version, reason = infer(trial.definitions, trial.metaknobs)
    image.caveats.assume(f"HTCondor {version}, {reason}")
    return version


def _note_caveats(image: Image, interpreter: Interpreter) -> None:
    for what in interpreter.unseen:
        image.caveats.skip(what)
    if image.files.read(root_file(image)):
        return
    if image.condor_dir != CONDOR_DIR:
        image.caveats.assume("HTCondor-CE's condor_config as packaged")
    else:
        system = image.system.name if image.system else "Debian"
        drop_in = f" and {interpreter.drop_in}" if interpreter.drop_in else ""
        image.caveats.assume(f"HTCondor's condor_config{drop_in} as packaged for {system}")
