"""What each block, field and keyword of the language is for."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def meaning(model: type | None, key: str) -> str | None:
    """Of a field or a block within a block, or at the top level."""
    names = [each.__name__ for each in model.__mro__] if model else ["top"]
    return next(filter(None, (tables().get(name, {}).get(key) for name in names)), None)


def keyword_meaning(word: str) -> str | None:
    return tables()["keywords"].get(word)
