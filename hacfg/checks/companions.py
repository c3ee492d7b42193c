"""What `lint` would say of the companion files that a daemon reads as its own config.

A build skips the checks of names and types in its output, since it has made them in the site.
A companion is the admin's own text, so it gets those checks here.
"""

from collections.abc import Iterator

from attrs import evolve

from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic, Report, Source
from hacfg.model.site import Site
from hacfg.native.encoding import check_encoding
from hacfg.native.image import Caveats, Image
from hacfg.syntax.files import TextFile


def companion_findings(site: Site, built: Deployment, known: Report) -> list[Diagnostic]:
    """Those that lie in a companion, and are not `known` from the build's own checks."""
    names = {str(companion.origin) for companion in site.companions}
    read = dict.fromkeys(pair for pair in _read(built) if pair[1].name in names)
    if not read:
        return []
    from hacfg.checks.audit import check_deployment  # most builds need not pay for loading it

    report, caveats = Report(), Caveats()
    for source in {source for _, source in read if isinstance(source, TextFile)}:
        report.extend(check_encoding(source))
    readers = dict.fromkeys(image for image, _ in read)
    images = [evolve(image, generated=False, caveats=caveats) for image in readers]
    deployment = Deployment.of(images, site, caveats, report)
    check_deployment(deployment, report)
    reported = {(each.rule, each.file, each.line) for each in known}
    found = (each for each in report if each.span.source.name in names)
    return [each for each in found if (each.rule, each.file, each.line) not in reported]


def _read(deployment: Deployment) -> Iterator[tuple[Image, Source]]:
    for pool in deployment.htcondor:
        yield from ((pool.image, source) for source in pool.sources)
    for cluster in deployment.slurm:
        yield from ((cluster.image, source) for file in cluster.files for source in file.sources)
        yield from ((cluster.image, source) for source in cluster.plugin_files.sources)
    for munge in deployment.munge:
        yield from ((munge.image, flag.span.source) for flag in (*munge.flags, *munge.unread))
