"""Hosts of one cluster whose copies of slurm.conf differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.daemons import clusters, controller_names, hosts_of
from hacfg.diagnostics import Label, Span
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import short
from hacfg.rules.registry import Findings, error, rule, warning
from hacfg.slurm.config import Config, File
from hacfg.slurm.services import SERVICES, SLURM_CONF

_PORTS = [each.port for each in SERVICES.values() if each.port and each.file == SLURM_CONF]
# Hosts that disagree on one of these cannot work together.
_MUST_AGREE = ("ClusterName", "SlurmUser", "AuthType", "CredType", *_PORTS)


@rule
def slurm_conf_differs(deployment: Deployment) -> Findings:
    """Hosts of one cluster have different copies of slurm.conf.

    A backup that has the controllers in another order seizes control, and the primary's daemon
    exits. That is an error, as is another name, user, port or way to authenticate. Any other
    difference is a warning: slurmctld logs an error for such a node, even over a comment.

    Bad:

        ==> ctl1: slurm.conf
        ClusterName=demo
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
        ==> ctl2: slurm.conf
        ClusterName=demo
        SlurmctldHost=ctl2(10.0.0.2)
        SlurmctldHost=ctl1(10.0.0.1)

    Good:

        ==> ctl1, ctl2: slurm.conf
        ClusterName=demo
        SlurmctldHost=ctl1(10.0.0.1)
        SlurmctldHost=ctl2(10.0.0.2)
    """
    controllers = {service.group.local_slurm for service in deployment.services("slurmctld")}
    for cluster in clusters(deployment.slurm):
        copies: dict[tuple[str, ...], list[Config]] = defaultdict(list)
        for config in cluster:
            assert config.slurm
            copies[tuple(source.text for source in config.slurm.sources)].append(config)
        if len(copies) < 2:
            continue
        if sum(len(hosts_of(each)) for each in copies.values()) > len(hosts_of(cluster)):
            deployment.caveats.skip("whether slurm.conf is the same everywhere: hosts are repeated")
            continue
        reference = _reference_copy(list(copies.values()))
        for copy in copies.values():
            if copy is not reference:
                yield from _differences(copy, reference, {copy[0], reference[0]} <= controllers)


def _reference_copy(copies: list[list[Config]]) -> list[Config]:
    """The primary's copy, going by what most hosts say; or else another controller's."""
    named = Counter(c.controllers[0].name for copy in copies for c in copy if c.controllers)
    primary = {short(name) for name, _ in named.most_common(1)}

    def authority(copy: list[Config]) -> tuple[bool, bool, int]:
        hosts = set(map(short, hosts_of(copy)))
        return bool(hosts & primary), bool(hosts & controller_names(copy[0])), len(hosts)

    return max(copies, key=authority)


def _differences(copy: list[Config], reference: list[Config], both_control: bool) -> Findings:
    ours, theirs = copy[0], reference[0]
    assert ours.slurm
    assert theirs.slurm
    hosts, others = tuple(sorted(hosts_of(copy))), describe(hosts_of(reference))
    fix = "install the same slurm.conf on every host"
    conflicts = list(_conflicts(ours, theirs, both_control))
    for key, span, other, effect in conflicts:
        yield error(
            f"`{key}` on {describe(hosts)} differs from that on {others}",
            span or ours.slurm.span,
            related=(Label(other or theirs.slurm.span, f"on {others}"),),
            consequence=effect,
            help=fix,
            hosts=hosts,
            option=key,
        )
    if conflicts:
        return
    spans = _first_difference(ours.slurm, theirs.slurm, comments=False)
    what, effect = "", "the hosts act on different settings, and slurmctld logs an error for a node"
    if not spans and "no_conf_hash" not in theirs.flags("DebugFlags"):
        spans = _first_difference(ours.slurm, theirs.slurm, comments=True)
        what, effect = ", if only in comments or spacing", "slurmctld logs an error for such a node"
    if spans:
        found = re.match(r"\s*(\w+)\s*=", spans[0].text or spans[1].text)
        option = found[1] if found and not what else None
        yield warning(
            f"slurm.conf on {describe(hosts)} differs from that on {others}"
            + (f", first at `{option}`" if option else what),
            spans[0],
            related=(Label(spans[1], f"on {others}"),),
            consequence=effect,
            help=fix,
            hosts=hosts,
            option=option,
        )


def _conflicts(
    ours: Config, theirs: Config, both_control: bool
) -> Iterator[tuple[str, Span | None, Span | None, str]]:
    """The option, its span on either side, and the consequence."""
    names = [[short(each.name) for each in side.controllers] for side in (ours, theirs)]
    if all(names) and names[0] != names[1]:
        pairs = zip(ours.controllers, theirs.controllers, strict=False)
        last = (ours.controllers[-1], theirs.controllers[-1])
        one, other = next(((a, b) for a, b in pairs if short(a.name) != short(b.name)), last)
        key = "SlurmctldHost" if ours.get("SlurmctldHost") else "ControlMachine"
        effect = "the hosts disagree on which controller is in charge, or takes over"
        yield key, one.span, other.span, effect
    for key in (*_MUST_AGREE, "StateSaveLocation") if both_control else _MUST_AGREE:
        texts = [_in_effect(side, key) for side in (ours, theirs)]
        if all(texts) and texts[0] != texts[1]:
            spans = [value.span if (value := side.get(key)) else None for side in (ours, theirs)]
            effect = "they cannot work together"
            if key == "StateSaveLocation":
                effect = "the backup does not find the primary's state"
            yield key, spans[0], spans[1], effect


def _in_effect(config: Config, key: str) -> str:
    text = (config.plugin(key) if key.endswith("Type") else config.option(key)) or ""
    if key == "SlurmctldPort":
        return text.partition("-")[0]
    return text.lower() if key == "ClusterName" else text.rstrip("/")


def _lines(file: File, depth: int | None, comments: bool) -> Iterator[tuple[str, Span]]:
    for source in file.sources[:depth]:
        for found in re.finditer(r"(?:[^#\n]*\\\n)*.*", source.text):  # with its continuations
            line = found[0]
            text = line if comments else " ".join(re.sub(r"#.*|\\\n", "", line).split())
            if text:
                yield text, source.span(found.start(), found.start() + len(line.partition("\n")[0]))


def _first_difference(ours: File, theirs: File, *, comments: bool) -> tuple[Span, Span] | None:
    depth = None if ours.whole and theirs.whole else 1  # an include may not have been read
    ends = [file.span.source.span(0, 0) for file in (ours, theirs)]
    for one, other in zip_longest(_lines(ours, depth, comments), _lines(theirs, depth, comments)):
        if not one or not other or one[0] != other[0]:
            return one[1] if one else ends[0], other[1] if other else ends[1]
    return None
