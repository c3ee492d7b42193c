"""Writes YAML with PyYAML: a site's text stays text for Ansible.

Each scalar's style is chosen here, because libyaml and PyYAML's own emitter choose differently.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_STR = "tag:yaml.org,2002:str"
_WORD = re.compile(r"(?!(?:yes|no|on|off|true|false|null)\Z)[a-z_/][\w./@+-]*", re.ASCII | re.I)
_LONG_KEY = 128  # the emitters disagree on whether this one needs `?`, unless it has a tag


def as_yaml(mapping: Mapping[str, Any], dumper: Any = _Dumper) -> str:
    start = (yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=True))
    events = (*start, *_events(mapping), yaml.DocumentEndEvent(), yaml.StreamEndEvent())
    return str(yaml.emit(events, Dumper=dumper, width=2**30))


def _events(value: str | Mapping[str, Any]) -> Iterator[yaml.Event]:
    if isinstance(value, str):
        # Every Jinja delimiter has a brace. On other text, the tag would make "0644" a number.
        yield _text(value, "!unsafe" if "{" in value else None)
    else:
        yield yaml.MappingStartEvent(None, None, implicit=True, flow_style=False)
        for key, each in value.items():
            yield _text(key, _STR if len(key) == _LONG_KEY else None)
            yield from _events(each)
        yield yaml.MappingEndEvent()


def _text(text: str, tag: str | None) -> yaml.Event:
    style = None if _WORD.fullmatch(text) and not tag else '"'
    return yaml.ScalarEvent(None, tag, (not tag, not tag), text, style=style)
