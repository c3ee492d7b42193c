"""The files that a configless controller hands to its nodes, from its own /etc/slurm."""

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial

from attrs import evolve

from hacfg.diagnostics import Source
from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.model.site import Companion, Site
from hacfg.model.slurm import Slurm
from hacfg.model.topology import File, SecretFile
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.image import SLURM_DIR, Image
from hacfg.native.limits import SLURM_LINES
from hacfg.slurm.parse import parse
from hacfg.slurm.read import Include
from hacfg.slurm.services import CGROUP_CONF, ENABLE_CONFIGLESS, FILES, OPTION_FILES, SLURM_CONF
from hacfg.syntax.files import decode
from hacfg.syntax.tree import Text, Word, items_of

# From these releases, a relative path is looked for beside slurm.conf, and a bare name is served.
RELATIVE_SINCE = {
    "Prolog": "23.11",
    "Epilog": "23.11",
    "TaskProlog": "25.11",
    "TaskEpilog": "25.11",
}


def generated_paths(slurm: Slurm) -> set[str]:
    """The files that hacfg writes from a block's options. It writes cgroup.conf without one too."""
    given = (file.name for block, file in OPTION_FILES.items() if slurm.option_file(block))
    return {f"{SLURM_DIR}/{name}" for name in (CGROUP_CONF, *given)}


def with_served_files(site: Site) -> Site:
    """The site, with each served companion given to every controller that has none."""
    if not site.slurm:
        return site
    controllers, wider = site.slurm.controllers, {}
    blocks = grouped_by(site.companions, lambda companion: str(companion.file.path))
    # A secret goes nowhere that the site does not name.
    for path in (served_paths(site) & blocks.keys()) - generated_paths(site.slurm):
        served = _served_copy(site.slurm, blocks[path])
        others = HostSet.union(each.file.hosts for each in blocks[path] if each is not served)
        if lacking := controllers - others - served.file.hosts:
            # A whole set goes in where it can, so that a controller added later is in it too.
            added = lacking if controllers.meets(others) else controllers
            file = evolve(served.file, hosts=served.file.hosts | added)
            wider[served] = evolve(served, file=file)
    companions = tuple(wider.get(each, each) for each in site.companions)
    return evolve(site, companions=companions) if wider else site


def served_paths(site: Site) -> set[str]:
    """Those of the site's files and secrets that the nodes get from a controller."""
    slurm = site.slurm
    declared: list[File | SecretFile] = [*site.secrets, *(each.file for each in site.companions)]
    given = grouped_by(declared, lambda block: str(block.path))
    if not slurm or not any(path.startswith(f"{SLURM_DIR}/") for path in given):
        return set()
    # Clients have a slurm.conf of their own, and so may have files that no node is to get.
    duties = slurm.controllers | slurm.nodes
    held = {p for p, blocks in given.items() if any(each.hosts.meets(duties) for each in blocks)}
    releases = set(site.slurm_versions(slurm.controllers))
    own = f"ClusterName={site.name}\n{_own_text(slurm)}"
    own += f"\nSlurmctldParameters={ENABLE_CONFIGLESS}" if slurm.configless else ""
    return _served(own, held, given.keys(), partial(_texts, site), releases)


def served_from(image: Image, paths: Set[str], release: Version) -> set[str]:
    """Those among a controller's `paths` that it hands to the nodes, but for slurm.conf."""

    def texts(path: str) -> list[str]:
        source = image.files.read(path)
        return [source.text] if source and source.text.count("\n") <= SLURM_LINES else []

    return _served("".join(texts(f"{SLURM_DIR}/{SLURM_CONF}")), paths, paths, texts, {release})


def _served(
    slurm_conf: str,
    held: Set[str],
    given: Set[str],
    texts: Callable[[str], list[str]],
    releases: set[Version],
) -> set[str]:
    """Those of `held` that are served for their names, and those of `given` that a line names."""
    found: set[str] = set()
    configless, cluster, unread = False, "", [slurm_conf]
    for file in (each for each in FILES.values() if each.served and each.name != SLURM_CONF):
        path = f"{SLURM_DIR}/{file.name}"
        spec = Spec(name=file.name, since=file.since, removed=file.removed)
        if path in held and any(map(spec.known_to, releases)):
            found.add(path)
            unread += texts(path) if path.endswith(".conf") else []
    while unread:
        for option, text in _statements(unread.pop(0)):
            configless |= option == "SlurmctldParameters" and ENABLE_CONFIGLESS in text.lower()
            cluster = text.lower() if option == "ClusterName" else cluster
            name = _served_name(option, text.replace("%c", cluster), releases)
            if name and (path := f"{SLURM_DIR}/{name}") in given and path not in found:
                found.add(path)
                unread += texts(path) if option == "Include" else []
    return found if configless else set()


def _served_name(option: str, text: str, releases: set[Version]) -> str | None:
    if option == "CliFilterPlugins":
        return "cli_filter.lua" if "lua" in text else None
    since = RELATIVE_SINCE.get(option)
    is_served = option == "Include" or (since and any(it.at_least(since) for it in releases))
    return text if is_served and "/" not in text else None


def _served_copy(slurm: Slurm, blocks: Sequence[Companion]) -> Companion:
    """A controller's, or else a node's."""
    duties = (slurm.controllers, slurm.nodes)
    found = (each for hosts in duties for each in blocks if each.file.hosts.meets(hosts))
    return next(found, blocks[0])


def _own_text(slurm: Slurm) -> str:
    """What the site itself puts into slurm.conf, as far as that can name a file."""
    options = (
        f"{option.key.text}={item.text}"
        for option in slurm.options
        for item in items_of(option.value)
        if isinstance(item, Text | Word)
    )
    return "\n".join([*options, *(each.text.text for each in slurm.verbatim)])


def _texts(site: Site, path: str) -> list[str]:
    """One that is past the reader's limit is refused when the output is read."""
    texts = (decode("", each.content).text for each in site.companions if each.file.path == path)
    return [text for text in texts if text.count("\n") <= SLURM_LINES]


def _statements(text: str) -> Iterator[tuple[str, str]]:
    for part in parse(Source("", text), "slurm", True).parts:
        if isinstance(part, Include):
            yield "Include", part.path.text
        else:
            yield from ((value.name, value.text) for value in part.settings)
