"""Loads the grammar, from tables that were worked out ahead where they are current.

After a change to the grammar, or with a new release of lark: `python -m hacfg.syntax.grammar`.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

_PACKAGE = Path(__file__).parent
_FOLDER = _PACKAGE if (_PACKAGE / "hac.lark").exists() else _PACKAGE.parents[1] / "grammar"
GRAMMAR, TABLES = _FOLDER / "hac.lark", _FOLDER / "hac.tables.json"


def parser_with(transformer: lark.Transformer[Any, Any]) -> lark.Lark:
    """Working the tables out takes longer than checking a site."""
    tables = current_tables()
    if not tables:
        return lark.Lark(GRAMMAR.read_text("utf-8"), parser="lalr", transformer=transformer)
    tables["data"]["options"]["transformer"] = transformer
    return lark.Lark.load(tables)


def current_tables() -> dict[str, Any] | None:
    tables: dict[str, Any] = json.loads(TABLES.read_bytes())
    if tables["made_from"] != _stamp():
        return None
    states = tables["data"]["parser"]["parser"]
    tables["memo"], states["tokens"] = _numbered(tables["memo"]), _numbered(states["tokens"])
    states["states"] = _numbered({key: _numbered(row) for key, row in states["states"].items()})
    return tables


def _numbered(table: dict[str, Any]) -> dict[int, Any]:
    return {int(key): value for key, value in table.items()}


def _stamp() -> str:
    series = ".".join(lark.__version__.split(".")[:2])
    return f"lark {series}, grammar {zlib.crc32(GRAMMAR.read_text('utf-8').encode()):08x}"


def _write_tables() -> None:
    parser = lark.Lark(GRAMMAR.read_text("utf-8"), parser="lalr")
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    tables = {"made_from": _stamp(), "data": data, "memo": memo}
    TABLES.write_text(json.dumps(tables, default=sorted, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    _write_tables()
