"""Tells plain values, which a catalog may copy, from expressions, scripts and messages."""

import re
from typing import Any

from hacfg.htcondor.unrecorded import digest_of

# A macro, an argument of a metaknob, or a macro's default: each counts as part of a word.
_ARGUMENT = r"<[1-9]\+?(?:\|[^<>]*)?>"
_PART = re.compile(r"<[1-9]\+?(?:\|([^<>$]*))?>|\$\([\w.]+(?::([^()<>]*))?\)")
_WORD = re.compile(r"(?:[\w@*./\\:-]|(?<=[0-9])%|(?<=\w)=(?=\w)|\?(?=\w+=))+", re.ASCII)
_ARITHMETIC = re.compile(r"[\w%]\*\w|^(?:_|[0-9.]+)[/-](?:_|[0-9.]+)$|^-[A-Z]\w{3}|^[-*/:]$")
_PROSE = re.compile(r"(?<!\S)[A-Za-z][a-z]* +[a-z]+(?!\S)")
_KEYWORDS = frozenset({"if", "elif", "else", "endif", "is", "isnt"})
_NEVER_PLAIN = re.compile(r"(?i)(?:^|_)REASON(?:_|$)|_PASSWORD$")
_NAME = rf"(?:[\w.]|{_ARGUMENT})+"
_INPUT = re.compile(rf'(?P<quote>")|\$\w*\((?!MY\.)(?P<macro>(?![0-9]){_NAME})|{_ARGUMENT}')


def is_plain(text: str) -> bool:
    """Whether it is a list of names, numbers, paths, addresses or flags."""
    if text.startswith('"') and text.endswith('"'):
        text = text[1:-1]
    while found := _PART.search(text):
        if not is_plain(found[1] or found[2] or ""):
            return False
        text = f"{text[: found.start()]}_{text[found.end() :]}"
    if text in ("*", ":", ";"):
        return True
    words = text.replace(",", " ").split()
    if not _KEYWORDS.isdisjoint(map(str.lower, words)):
        return False
    # Several lines are a script, and long options make a command line.
    if "\n" in text or " --" in text or (len(words) > 2 and _PROSE.search(text)):
        return False
    return all(_WORD.fullmatch(word) and not _ARITHMETIC.search(word) for word in words)


def fact_of(name: str, text: str) -> str | dict[str, Any]:
    return text if is_plain(text) and not _NEVER_PLAIN.search(name) else unknown(text)


def unknown(text: str) -> dict[str, Any]:
    """A digest of the text, and the macros that it reads."""
    digest = digest_of(text)
    return {"unknown": digest, "reads": reads} if (reads := inputs(text)) else {"unknown": digest}


def inputs(text: str) -> list[str]:
    """The macros and arguments in a text. One that stands within a string is in quotes."""
    # A script has variables of its own.
    own = re.findall(r"(?m)^\s*(?:\w+\s+)?(\w+)\s*[=(]", text) if "\n" in text else []
    read: dict[str, str] = {}
    for line in text.splitlines():
        quote = ""
        for found in _INPUT.finditer(line):
            if found["quote"]:
                quote = "" if quote else '"'
            elif found["macro"] not in own:
                each = f"$({found['macro']})" if found["macro"] else found[0]
                read.setdefault(each.upper(), f"{quote}{each}{quote}")
    return [read[each] for each in sorted(read)]
