"""The configs that a pair's hosts load, and the daemons that read them."""

from collections.abc import Hashable
from typing import NamedTuple

from attrs import evolve

from hacfg.diagnostics import Report
from hacfg.htcondor.config import Config
from hacfg.htcondor.defaults import LOCAL_FOLDER, ROOT_FILE, SECURITY_DROP_INS
from hacfg.htcondor.load import load
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.value import Value
from hacfg.model.hostset import Member
from hacfg.model.site import Site
from hacfg.native.image import FilesInMemory, Image, LayeredFiles
from hacfg.plan.state import GroupState

PACKAGED = (ROOT_FILE, *(f"{LOCAL_FOLDER}/{name}" for name in SECURITY_DROP_INS))
_CHILDREN = {"SCHEDD": ("SHADOW", "GRIDMANAGER", "DAGMAN"), "STARTD": ("STARTER",)}


class Reader(NamedTuple):
    """A daemon or a command. `Reader()` is one that no line singles out."""

    name: str = ""
    subsystem: str | None = None
    local_name: str | None = None

    @property
    def prefixes(self) -> tuple[str, ...]:
        return tuple(each.upper() for each in (self.local_name, self.subsystem) if each)

    def get(self, config: Config, name: str) -> Value | None:
        return config.get(name, self.subsystem, self.local_name)


def readers_of(*configs: Config) -> list[Reader]:
    """Those that run, and any other that a line has for its prefix."""
    daemons = [each for config in configs for each in config.master.daemons.values()]
    children = (child for daemon in daemons for child in _CHILDREN.get(daemon.kind or "", ()))
    prefixed = (it.key for config in configs for it in config.definitions if "." in it.key)
    heads = (key.partition(".")[0] for key in prefixed)
    others = (*children, "TOOL", "SUBMIT", *filter(CATALOG.table("SUBSYS").__contains__, heads))
    running = (Reader(daemon.name, *daemon.prefixes) for daemon in daemons)
    return list(dict.fromkeys([Reader(), *running, *(Reader(name, name) for name in others)]))


def readings(config: Config) -> list[Config]:
    """The config itself, and that of each daemon which reads lines of its own."""
    return list(dict.fromkeys([config, *(config.read_by(r.prefixes) for r in readers_of(config))]))


def reads_own_lines(reader: Reader, config: Config) -> bool:
    own = config.read_by(reader.prefixes)
    return own.definitions is not config.definitions and _lines_run(own) != _lines_run(config)


def inputs_of(config: Config) -> Hashable:
    """All that its values follow from, but for the host's name."""
    image = config.image
    return config.version, image.system, image.complete, *map(_lines_run, readings(config))


def _lines_run(config: Config) -> Hashable:
    return (
        tuple(source.text for source in config.sources),
        tuple((line.key, line.raw.text, line.conditions) for line in config.definitions),
        tuple((gap.subject, gap.conditions) for gap in config.gaps),
    )


def config_of(image: Image, host: str | None = None, site: Site | None = None) -> Config | None:
    """With no `host`, `$(FULL_HOSTNAME)` is left as it is, and all hosts show the same values."""
    return load(evolve(image, complete=True, hosts=(host,) if host else (), site=site), Report())


def full_name(host: Member, config: Config) -> str | None:
    if not isinstance(host, str):
        return None
    domain = config.get("DEFAULT_DOMAIN_NAME")
    return f"{host}.{domain.text}" if domain and "." not in host else host


def installed_over(host: Image, generated: Image) -> Image:
    """Generated files beside the package's own, which a host keeps."""
    if not (host.complete and host.files.read(ROOT_FILE)):
        return generated
    kept = {path: source for path in PACKAGED if (source := host.files.read(path))}
    return evolve(generated, files=LayeredFiles(generated.files, FilesInMemory(kept)))


def extra_drop_ins(old: GroupState, new: GroupState) -> list[str]:
    """The drop-ins in a copy of a host, which would go on being read beside the generated files."""
    if not (old.is_copy and old.htcondor and new.htcondor and old.htcondor.image.complete):
        return []
    paths = (f"{LOCAL_FOLDER}/{name}" for name in old.htcondor.image.files.names(LOCAL_FOLDER))
    return [p for p in paths if p not in PACKAGED and not new.group.image.files.read(p)]
