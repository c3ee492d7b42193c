"""TOML on one line, spelt as the catalogs spell it."""

import json
import re


def key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name)


def literal(value: object) -> str:
    if isinstance(value, dict):
        fields = ", ".join(f"{key(name)} = {literal(each)}" for name, each in value.items())
        return f"{{ {fields} }}" if fields else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str) and re.search(r'["\\]', value) and not re.search(r"['\n]", value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
