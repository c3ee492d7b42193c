"""The forms of HTCondor's values that one regular expression cannot decide."""

import re
from ipaddress import ip_address

from hacfg.htcondor.classad.syntax import ParseFailure, parse
from hacfg.htcondor.regex import Regex

_ENDPOINT = re.compile(r"(\[[^]]*+\]|[^:?]*+)(?::([0-9]{1,5}))?(?:\?[^?<>]*+)?")
_DECIMAL = r"([0-9]++\.?+[0-9]*+|\.[0-9]++)"


def is_ip_address(text: str) -> bool:
    try:
        ip_address(text.removeprefix("[").removesuffix("]"))
    except ValueError:
        return False
    return True


def is_host(text: str) -> bool:
    if re.fullmatch(r"[0-9.]+", text):  # the resolver takes zeros before an octet
        octets = text.split(".")
        return len(octets) == 4 and all(0 < len(it) <= 3 and int(it) < 256 for it in octets)
    return bool(re.fullmatch(r"[\w-]++(?:\.[\w-]++)*+\.?", text)) or is_ip_address(text)


def is_endpoint(text: str) -> bool:
    """`host:port?sock=name` with its optional parts, bare or between `<` and `>`."""
    text = text[1:-1] if text.startswith("<") and text.endswith(">") else text
    found = _ENDPOINT.fullmatch(text)
    if not found:
        return is_ip_address(text)
    return is_host(found[1]) and int(found[2] or 0) < 2**16


def is_daemon_name(text: str) -> bool:
    """`name@host` is only looked up in the collector, so any text will do."""
    return "@" in text or is_endpoint(text)


def may_match_interface(text: str) -> bool:
    """Whether an interface's name or address could match it. `eth0.100` and `eth0:1` are names."""
    if is_ip_address(text):
        return True
    if re.match(r"[0-9]*\.|[0-9]+\Z", text):  # the start of an IPv4 address needs a wildcard
        octets = re.findall("[0-9]+", text)
        is_pattern = "*" in text and re.fullmatch(r"(?:[0-9*]{1,4}\.){1,3}[0-9*]{1,4}", text)
        return bool(is_pattern) and max(map(int, octets), default=0) < 256
    if re.search(r'[/";=]', text):
        return False
    return not re.fullmatch(r"[\w-]++(?:\.[\w-]++)*\.[A-Za-z]{2,}+", text)


def _quoted_words(text: str) -> list[str] | None:
    """Splits the syntax between double quotes, in which a quote is escaped by doubling it."""
    found = re.fullmatch(r'"((?:[^"]|"")*+)"', text)
    if not found or found[1].count("'") % 2:
        return None
    return [word.replace("'", "") for word in re.findall(r"(?:[^\s']|'[^']*+')++", found[1])]


def is_arguments(text: str) -> bool:
    return not text.startswith('"') or _quoted_words(text) is not None


def is_environment(text: str) -> bool:
    """Without quotes, `;` separates the entries, unless the text starts with another separator."""
    if text.startswith('"'):
        entries = _quoted_words(text)
    else:
        separator = re.escape(text[0]) if text.startswith(tuple("!#$%&*+,-/:;<>?@^`|~")) else ";"
        entries = [it.strip() for it in re.split(rf"[\n{separator}]", text) if it.strip()]
    return entries is not None and all(it.find("=") > 0 or "$$" in it for it in entries)


def assigns_expression(line: str) -> bool:
    return not isinstance(parse(line.partition("=")[2], units=True), ParseFailure)


def is_regex(text: str) -> bool:
    return Regex(text).problem is None


def is_rising_range(text: str) -> bool:
    found = re.fullmatch(rf"{_DECIMAL}(?:\s+to\s+{_DECIMAL})?", text)
    return bool(found and float(found[1]) <= float(found[2] or found[1]))


def is_rounding(text: str) -> bool:
    """A number of digits, or a percentage."""
    found = re.fullmatch(rf"{_DECIMAL}%", text)
    return float(found[1]) <= 1000 if found else "%" not in text
