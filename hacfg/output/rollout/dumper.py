"""Writes YAML with PyYAML: a site's text stays text for Ansible, and a record takes one line.

Each scalar's style is chosen here, because libyaml and PyYAML's own emitter choose differently.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from attrs import frozen

_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_STR = "tag:yaml.org,2002:str"
_WORD = re.compile(r"(?!(?:yes|no|on|off|true|false|null)\Z)[a-z_/][\w./@+-]*", re.ASCII | re.I)
_LONG_KEY = 128  # the emitters disagree on whether this one needs `?`, unless it has a tag


@frozen(eq=False)
class Records:
    """A list of mappings. After its first use, an alias of `anchor` is written in its place."""

    items: list[dict[str, Any]]
    anchor: str | None = None  # not needed if it is used only once


def as_yaml(mapping: Mapping[str, Any], dumper: Any = _Dumper) -> str:
    start = (yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=True))
    events = (*start, *_events(mapping, set()), yaml.DocumentEndEvent(), yaml.StreamEndEvent())
    return str(yaml.emit(events, Dumper=dumper, width=2**30))


def _events(value: object, seen: set[Records], flow: bool = False) -> Iterator[yaml.Event]:
    if isinstance(value, str):
        # Every Jinja delimiter has a brace. On other text, the tag would make "0644" a number.
        yield _text(value, "!unsafe" if "{" in value else None)
    elif isinstance(value, Mapping):
        yield yaml.MappingStartEvent(None, None, implicit=True, flow_style=flow)
        for key, each in value.items():
            yield _text(key, _STR if len(key) == _LONG_KEY else None)
            yield from _events(each, seen, flow)
        yield yaml.MappingEndEvent()
    elif isinstance(value, Records) and value in seen:
        yield yaml.AliasEvent(value.anchor)
    elif isinstance(value, Records):
        seen.add(value)
        yield yaml.SequenceStartEvent(value.anchor, None, implicit=True, flow_style=False)
        yield from (event for item in value.items for event in _events(item, seen, flow=True))
        yield yaml.SequenceEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, implicit=True, flow_style=True)
        yield from (event for item in value for event in _events(item, seen, flow=True))
        yield yaml.SequenceEndEvent()
    else:
        yield yaml.ScalarEvent(None, None, (True, False), json.dumps(value))


def _text(text: str, tag: str | None) -> yaml.Event:
    style = None if _WORD.fullmatch(text) and not tag else '"'
    return yaml.ScalarEvent(None, tag, (not tag, not tag), text, style=style)
