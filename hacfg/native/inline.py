"""Reads the value on one line of hacfg's own TOML tables.

With other punctuation such a value is JSON, whose reader is many times faster than tomllib.
"""

import json
import re
from typing import Any

from hacfg.patterns import regex

_TOKEN = regex(r""" ?=|"(?:\\.|[^"\\])*+"|'(?P<literal>[^']*)'|(?P<key>[\w-]++) =""")
_JSON = json.JSONDecoder(strict=False)


def inline_value(text: str) -> Any:
    return _JSON.decode(_TOKEN.sub(_as_json, text))


def _as_json(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "key":
            return f'"{token["key"]}":'
        case "literal":
            return json.dumps(token["literal"])
    return token[0] if token[0].endswith('"') else ":"
