"""Where slurmrestd listens, which only its unit's files say."""

import re
from collections.abc import Iterator

from hacfg.deployment.listener import Listener, port_range
from hacfg.munge.unit_files import UnitOverrides, drop_ins, variables, words
from hacfg.native.image import Image
from hacfg.slurm.rest import LISTEN, SLURMRESTD

_ENDPOINT = re.compile(r"(?:\w+://)?\[?([\w.:-]*?)\]?:([0-9]+)")


def listeners(image: Image) -> Iterator[Listener]:
    """It takes those of its variable and those of its command, and a socket is neither."""
    service = UnitOverrides.of(drop_ins(image, SLURMRESTD))
    own = image.system and image.files.read(image.system.environment_file(SLURMRESTD))
    environment = service.in_effect(image, variables(own) if own else {})
    given = filter(None, map(environment.get, (LISTEN, "SLURMRESTD_OPTIONS")))
    for span in filter(None, (*(each.value for each in given), service.command)):
        items = (item for word in words(span) for item in word.text.split(","))
        for found in filter(None, map(_ENDPOINT.fullmatch, items)):
            yield Listener(
                program=SLURMRESTD,
                hosts=image.host_set,
                address="" if found[1] in ("0.0.0.0", "::") else found[1],
                ports=found[2],
                bound=port_range(found[2]),
                option=LISTEN,
                span=span,
            )
