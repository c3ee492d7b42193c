"""HTCondor's macro functions, such as `$INT(NAME)`. Each gives None where hacfg cannot tell."""

import re
from collections.abc import Callable
from typing import TypeAlias

from hacfg.htcondor import constant

# The expanded value of the macro of that name, or None if there is no such macro.
Lookup: TypeAlias = Callable[[str], str | None]

NAMES = "RANDOM_CHOICE|RANDOM_INTEGER|CHOICE|SUBSTR|INT|REAL|STRING|EVAL|BASENAME|DIRNAME"
NAMES += "|F[pnxdqabfwuPNXDQABFWU]*"


def call(function: str, body: str, lookup: Lookup) -> str | None:
    arguments = [each.strip() for each in body.split(",")]

    def value(argument: str) -> str:
        found = lookup(argument)
        return argument if found is None else found

    match function:
        case "INT" | "REAL" | "STRING":
            return _formatted(function, value(arguments[0]), body.partition(",")[2])
        case "EVAL":
            result = constant.evaluate(value(body))
            return constant.as_text(result) if isinstance(result, int | str) else None
        case "SUBSTR":
            return _substring(value(arguments[0]), [value(each) for each in arguments[1:]])
        case "CHOICE":
            return _choice(constant.integer(value(arguments[0])), arguments[1:], value)
        case "RANDOM_CHOICE":
            choices = value(arguments[0]).split(",") if len(arguments) == 1 else arguments
            return _only({each.strip() for each in choices})
        case "RANDOM_INTEGER":
            return _only(set(arguments[:2]))
    letters = {"BASENAME": "nx", "DIRNAME": "p"}.get(function, function[1:].lower())
    path = lookup(body)
    return "" if path is None else _path_part(path, letters)


def _only(choices: set[str]) -> str | None:
    return choices.pop() if len(choices) == 1 else None


def _formatted(function: str, text: str, form: str) -> str | None:
    value = constant.evaluate(text)
    if function == "STRING":
        if value is None and "(" in text:
            return None
        return _printf(form or "%s", "s", value if isinstance(value, str) else text)
    if value is None or isinstance(value, str):
        return None
    if function == "INT":
        return _printf(form or "%d", "dioxX", int(value))
    real = _printf(form or "%.16G", "eEfgG", float(value))
    return f"{real}.0" if real and form and "." not in real else real


def _printf(form: str, kinds: str, value: object) -> str | None:
    up_to_kind = r"[^%]*%[-+ #0]?[0-9]{0,2}(?:\.[0-9]{1,2})?"
    found = re.fullmatch(rf"({up_to_kind})l*([{kinds}][^%]*)", form)
    return (found[1] + found[2]) % value if found else None


def _substring(text: str, bounds: list[str]) -> str | None:
    numbers = [constant.integer(each) for each in bounds]
    match numbers:
        case [int(start)]:
            return text[start:]
        case [int(start), int(length)]:
            return text[start:][:length]
    return None


def _choice(index: int | None, items: list[str], value: Callable[[str], str]) -> str | None:
    items = value(items[0]).split(",") if len(items) == 1 else items
    return items[index].strip() if index is not None and 0 <= index < len(items) else None


def _path_part(path: str, letters: str) -> str | None:
    if len(path) > 1 and path[0] == path[-1] and path[0] in "\"'":
        path = path[1:-1]
    if "f" in letters and not path.startswith("/"):
        return None  # it would start at the daemon's working folder
    if "w" in letters or "u" in letters:
        path = path.replace("/", "\\") if "w" in letters else path.replace("\\", "/")
    folders = re.findall(r"[^/]*/", path[: path.rfind("/") + 1])
    file = path[path.rfind("/") + 1 :]
    stem = file.rpartition(".")[0] or file
    if depth := letters.count("d"):
        folders = folders[-depth:]
    folder = "".join(folders) if depth or "p" in letters else ""
    if "x" in letters:
        extension = file[len(stem) + ("b" in letters) :]
        path = folder + file if folder or "n" in letters else extension
    elif "n" in letters:
        path = folder + stem
    elif depth or "p" in letters:
        path = folder[:-1] if "b" in letters else folder
    quote = "" if "q" not in letters else "'" if "a" in letters else '"'
    return quote + path + quote
