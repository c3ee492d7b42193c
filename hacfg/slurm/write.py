"""The encoder for slurm.conf and the other files of that syntax."""

import re
from collections.abc import Iterable

from hacfg.diagnostics import Source
from hacfg.native.configuration import Line, NativeFile, Record, Section, Setting
from hacfg.native.image import SLURM_DIR
from hacfg.native.limits import SLURM_LINES, refuse_long
from hacfg.native.render import refuse_control_characters
from hacfg.slurm.read import checked_pairs, lines
from hacfg.syntax.tree import Text

INCLUDE = "Include"


def _settings(entry: Setting | Record) -> tuple[Setting, ...]:
    return entry.settings if isinstance(entry, Record) else (entry,)


class _Conf:
    def encode(self, entry: Setting | Record) -> str:
        return " ".join(map(_pair, _settings(entry)))

    def meaning(self, entry: Setting | Record) -> Line:
        return tuple((setting.name, setting.value) for setting in _settings(entry))

    def decode(self, source: Source) -> list[Line]:
        whole = Text(source.text, source.span(0, len(source.text)))
        refuse_long(whole, SLURM_LINES)
        return [
            ((INCLUDE, include.path.text),)
            if (include := line.include())
            else tuple((pair[1], pair[3] or pair[2]) for pair in checked_pairs(line))
            for line in lines(whole)
        ]


def _pair(setting: Setting) -> str:
    value = setting.value
    refuse_control_characters(value)
    if value.endswith("\\"):
        raise ValueError("a final backslash would join the next line to it")
    escaped = re.sub(r"[\\#]", r"\\\g<0>", value)
    needs_quotes = not value or bool(re.search(r"\s", value))
    if setting.name == INCLUDE:
        if needs_quotes or "%" in value:
            raise ValueError("the path of an Include can hold no space or `%`")
        return f"{INCLUDE} {escaped}"
    if '"' in value and (needs_quotes or value.startswith('"')):
        raise ValueError("Slurm has no way to escape a double quote")
    return f'{setting.name}="{escaped}"' if needs_quotes else f"{setting.name}={escaped}"


CONF = _Conf()


def conf_file(name: str, sections: Iterable[Section]) -> NativeFile:
    return NativeFile(path=f"{SLURM_DIR}/{name}", format=CONF, sections=sections)
