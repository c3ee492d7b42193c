"""Groups the hosts whose HTCondor files have the same statements."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from attrs import Factory, define, evolve

from hacfg.deployment.htcondor import peers
from hacfg.htcondor.config import Config, split
from hacfg.importer import comments
from hacfg.importer.draft import Draft, DraftHost
from hacfg.importer.htcondor.modernise import Modernised
from hacfg.importer.htcondor.statements import Form
from hacfg.importer.htcondor.transcript import Transcript, transcribe
from hacfg.importer.originals import Originals
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import is_loopback, node_name, short
from hacfg.model.version import Version
from hacfg.native.image import Caveats, Image
from hacfg.plan.compare.htcondor.configs import config_of
from hacfg.plan.copies import folder_word

DOTTED = re.compile(r"[A-Za-z0-9][\w-]{0,62}(?:\.[A-Za-z0-9][\w-]{0,62})*", re.ASCII)
_FULL_NAME = re.compile(r"[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+\.[a-z]{2,}")
_ROLE_WORD = re.compile(
    r"(?i)(?:central[-_]?)?managers?|cm|collectors?|workers?|execute|exec|compute|nodes?|startd"
    r"|submit|submitters?|schedd|clients?|ap|ep"
)


@define(eq=False)
class HostConfigGroup:
    image: Image  # of the first of them, in the target release
    config: Config  # of that image, with no host's name in it
    transcript: Transcript
    modernised: Modernised
    names: list[str] = Factory(list)  # of the hosts, as far as the folders give them
    roles: list[str] = Factory(list)  # of folders that stand for hosts with no known names
    hosts: list[DraftHost] = Factory(list)
    has_real_names: bool = True

    @property
    def is_generated(self) -> bool:
        return any(comments.is_generated(each.text) for each in self.config.sources)

    @cached_property
    def undecided(self) -> frozenset[str]:
        """The names that get hacfg's default, since the files do not tell their value."""
        names = self.transcript.left_out
        if names.isdisjoint(("CONDOR_HOST", "COLLECTOR_HOST")) or self.manager_names:
            return names
        return names | {"SEC_ENABLE_REMOTE_ADMINISTRATION"}  # it follows from whose the manager is

    def given(self, name: str) -> str:
        """What the files themselves give an option, if that is certain."""
        value = self.config.get(name)
        return value.text if value and value.given and value.certain else ""

    def set_fact(self, fact: str, value: str) -> None:
        for host in self.hosts:
            host.facts.setdefault(fact, value)

    def runs(self, daemon: str) -> bool:
        return daemon in self.config.daemons

    @property
    def is_manager(self) -> bool:
        return self.runs("COLLECTOR") or self.runs("NEGOTIATOR")

    @property
    def has_failover_queue(self) -> bool:
        return any(peers.queues(self.config))

    @property
    def dedicated_scheduler(self) -> str:
        found = re.fullmatch(r'"DedicatedScheduler@([^"]+)"', self.given("DedicatedScheduler"))
        return found[1] if found else ""

    @cached_property
    def is_for_windows(self) -> bool:
        """One file may serve a mixed pool, so a POSIX path outweighs the signs of Windows."""
        if self.image.system:
            return self.image.system.is_windows
        texts = [each.text for each in self.transcript.statements if each.form is Form.OPTION]
        methods = split(self.given("SEC_DEFAULT_AUTHENTICATION_METHODS").upper())
        has_drive = any(re.match(r"[A-Za-z]:\\", text) for text in texts)
        has_posix_path = any(re.match(r"/\w", text) for text in texts)
        return (has_drive or ("NTSSPI" in methods and "FS" not in methods)) and not has_posix_path

    def endpoints(self, name: str) -> tuple[str, ...]:
        value = self.config.get(name)
        return split(value.text) if value else ()

    @cached_property
    def manager_names(self) -> list[str]:
        """The primary first."""
        lists = ("CONDOR_HOST", "COLLECTOR_HOST")
        for name in ("HAD_LIST", *lists) if self.runs("HAD") else lists:
            hosts = dict.fromkeys(map(host_of, self.endpoints(name)))
            if hosts and all(map(is_host_name, hosts)):
                return list(hosts)
        return []


def host_of(endpoint: str) -> str:
    return re.split("[:?]", endpoint.strip("<>"))[0]


def is_host_name(text: str) -> bool:
    return bool(DOTTED.fullmatch(text)) and not (is_loopback(text) or is_numeric(text))


def _named_by_folders(configs: Sequence[Config]) -> list[Image]:
    """A bare folder names a host if it has a full name, or stands beside the manager's."""
    images = list({config.image.name: config.image for config in configs}.values())
    words = {image: folder_word(image) for image in images if not image.hosts}
    values = (each.as_if_whole().get("CONDOR_HOST") for each in configs if words)
    managers = {short(host_of(each)) for v in values if v for each in split(v.text)}
    has_manager = len(words) > 1 and any(word.lower() in managers for word in words.values())
    uses, named = Counter(words.values()), {}
    for image, word in words.items():
        is_numbered = has_manager and (word[-1:].isdigit() or word.lower() in managers)
        if is_host_name(word) and uses[word] == 1 and (is_numbered or _FULL_NAME.fullmatch(word)):
            named[image] = evolve(image, hosts=(word,))
    return [named.get(image, image) for image in images]


def config_groups_of(files: Originals, usual: Version, draft: Draft) -> list[HostConfigGroup]:
    found: dict[object, HostConfigGroup] = {}
    for image in _named_by_folders(files.deployment.htcondor):
        version = files.htcondor_version or image.htcondor_version or usual
        first = evolve(image, hosts=image.hosts[:1])
        transcript = transcribe(first, version, files.passwords, draft)
        is_listed = image.services is not None  # by a manifest, whose folders stay apart
        key = image.name if is_listed else (transcript.statements, image.complete)
        if key not in found:
            target = evolve(image, htcondor_version=version, caveats=Caveats())
            # The deployment's config will do if it is of this release, and names no single host.
            is_loaded = image.complete and image.hosts[1:] and image.htcondor_version == version
            config = files.deployment.group_of(image).htcondor if is_loaded else config_of(target)
            assert config
            modernised = Modernised(transcript, draft, keeps_root_file=image.complete)
            found[key] = HostConfigGroup(target, config.as_if_whole(), transcript, modernised)
        group = found[key]
        managers = list(map(node_name, group.manager_names))
        stems = [name.rstrip("0123456789-") for name in managers if group.is_manager]
        word = Path(image.name).name
        if (_ROLE_WORD.fullmatch(word) or word in stems) and not (is_listed or word in managers):
            group.roles.append(word)
        else:
            group.names += filter(DOTTED.fullmatch, image.hosts)
    return list(found.values())
