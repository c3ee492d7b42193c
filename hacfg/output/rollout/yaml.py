"""Writes the little of YAML that these files need, without the import and the pace of a library."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

Value: TypeAlias = "str | int | Sequence[Value] | Mapping[str, Value] | None"

_WORD = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[a-z_]\w*", re.ASCII | re.I)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def document(mapping: Mapping[str, Value]) -> str:
    return "".join(f"{line}\n" for line in ("---", *_block(mapping, "")))


def _block(mapping: Mapping[str, Value], indent: str) -> Iterator[str]:
    """Mappings nest, and each record of a list has one line."""
    for key, value in mapping.items():
        head = f"{indent}{_text(key)}:"
        if value is None:
            yield head
        elif value and isinstance(value, Mapping):
            yield head
            yield from _block(value, indent + "  ")
        elif value and isinstance(value, list) and isinstance(value[0], Mapping):
            yield head
            yield from (f"{indent}  - {_flow(record)}" for record in value)
        else:
            yield f"{head} {_flow(value)}"


def _flow(value: Value) -> str:
    if isinstance(value, str):
        # Every Jinja delimiter has a brace. On other text, the tag would make "0644" a number.
        return f"!unsafe {_text(value)}" if "{" in value else _text(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_text(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_flow, value))}]"
    return json.dumps(value)


def _text(text: str) -> str:
    """YAML's quoted strings are JSON's, but for a few characters that it wants escaped."""
    if _WORD.fullmatch(text):
        return text
    quoted = _quoted(text)
    if quoted.isprintable():
        return quoted
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
