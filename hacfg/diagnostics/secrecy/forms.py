"""Secrets that are known by their form, whatever they are called."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from hacfg.diagnostics.secrecy import values
from hacfg.diagnostics.secrecy.found import KEY, PASSWORD, TOKEN, Found, is_in_comment, line_before
from hacfg.diagnostics.secrecy.names import Strength

_is_password = partial(values.is_secret, strength=Strength.STRONG)
_is_token = partial(values.is_secret, strength=Strength.BARE)


def _is_literal(text: str) -> bool:
    return not values.is_placeholder(text)


class _Form(NamedTuple):
    kind: str
    clues: tuple[str, ...]  # in lower case. Without one, the pattern is not even compiled
    pattern: str  # the last group that matches is the secret
    is_certain: Callable[[str], bool] | None = _is_literal  # with None, a match is only suspect


_ARGUMENT = r"""(?:\\?"([^"\n]{1,256}?)\\?"|'([^'\n]{1,256})'|([^\s"'-][^\s"']{0,255}))"""
_SAME_COMMAND = r"\b[^\n|;&]{0,200}?\s"
_AS_A_COMMAND = r"(?:(?<![\w/.-])|(?<=bin/))"  # and not a folder of that name
_SAYS = r"(?i:pass(?:wor|w)d|passphrase|secret|\bpwd?)\b"
# Programs that take a password after a flag whose name does not say so.
_FLAGS = {
    ("mysql", "mariadb"): rf"{_AS_A_COMMAND}(?:mysql|mariadb)(?:dump|admin)?{_SAME_COMMAND}-p",
    ("sshpass",): r"\bsshpass\s+-p ?",
    ("ipmitool",): rf"\bipmitool{_SAME_COMMAND}-P ?",
    ("ldap",): rf"\bldap(?:search|add|modify|delete|whoami){_SAME_COMMAND}-w ?",
    ("condor_store_cred",): rf"\bcondor_store_cred{_SAME_COMMAND}-p ",
}

_FORMS = (
    _Form(
        "a private key",
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"((?:\s{1,9}[\w-]{1,20}: [^\n]{1,80}){0,4}(?:[\s#\"',]|\\n?){0,80}+"
        r"[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s\\#\"',]*+)",
        bool,
    ),
    _Form(
        "a private key",
        ("private key",),
        r"PRIVATE KEY-----\s+([A-Za-z0-9+/=]{1,15})\s+-----END ",  # cut short
    ),
    _Form("a private key", ("private-lines",), r"Private-Lines: \d+\n([\w+/=\n]{16,})"),
    _Form(KEY, ('"kty"',), r'"(?:[kdpq]|d[pq]|qi)"\s*:\s*"([\w+/=-]{16,})"'),
    _Form(TOKEN, ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,})"),
    _Form(TOKEN, ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w.-]*)", None),
    _Form(
        TOKEN,
        ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "hvs.", "age-secret-key-"),
        r"\b((?:gh[pos]_|github_pat_|glpat-|xox[abp]-|hvs\.|AGE-SECRET-KEY-)[\w-]{20,})",
    ),
    _Form(TOKEN, ("hooks.slack",), r"hooks\.slack\.com/services/\w+/\w+/(\w{16,})"),
    _Form(
        TOKEN,
        ("authorization",),
        r"""(?i)\bauthorization\\?["']?\]?[ \t]?[:=][ \t]?\\?["']?"""
        r"""(?:bearer|basic|token|apikey|splunk)[ \t]+([^\s"'\\]+)""",
        _is_token,
    ),
    _Form(TOKEN, ("bearer",), r"(?i)\bbearer[ \t]+([\w.~+/=-]+)", values.looks_random),
    _Form(
        PASSWORD,
        ("://",),
        r"""://[^\s:/@\["']{0,64}:(?!\d+[/?,])([^\s"']{1,256}?)@(?!sha\d+:)(?=[\w\[$][^\s/@]*+(?!@))""",
    ),
    _Form(PASSWORD, ("@tcp(", "@unix("), r"""\w:([^\s"':]{1,256})@(?:tcp|unix)\("""),
    _Form(TOKEN, ("://",), r"://([\w-]{20,256})@\w", values.looks_random),
    _Form(PASSWORD, ("&p=",), r"""[?&]u=[^\s&]{1,64}&p=([^\s&"']+)"""),
    _Form(
        "a password's hash",
        ("$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$"),
        r"(?<![\w$])(\$(?:[156y]|2[aby]|apr1)\$[\w./=$]{22,})",
        bool,
    ),
    _Form(PASSWORD, ("identified by",), r"(?i)identified by\s+'([^'\n]+)'"),
    _Form(PASSWORD, ("<passw",), r"(?i)<passw(?:or)?d>([^<\s]{1,256})</", _is_password),
    *(_Form(PASSWORD, clues, flag + _ARGUMENT, _is_password) for clues, flag in _FLAGS.items()),
    _Form(
        PASSWORD,
        ("curl",),
        rf"""\bcurl{_SAME_COMMAND}(?:-u ?|--user[ =])\\?["']?[^\s:"']{{1,64}}:([^\s"']+)""",
    ),
    # Files that part a name from its value with a blank.
    _Form(
        PASSWORD,
        ("bindpw", "rootpw", "password"),
        r"(?m)(?:^[ \t]{0,16}(?:bindpw|rootpw|password)|\blogin \S{1,64} password)[ \t]+(\S+)$",
        _is_password,
    ),
    # Comments, such as "the password was hunter2", but not "where the pool password is kept".
    _Form(
        PASSWORD,
        ("passw", "passphrase"),
        r"(?im)#[^\n#]{0,120}?\bpass(?:word|phrase)\b[^.\n]{0,40}?(?::|\b(?:is|was))[ \t]+"
        r"(?!sha\d|md5|aes|base64|utf)((?=\S{0,40}\d)[A-Za-z][^\s/]{5,80}?)\.?$",
        _is_password,
    ),
    _Form(
        PASSWORD,
        ("passw", "passphrase", "secret", "pw"),
        rf"(?<![\w/-]){_SAYS}[^.\n=`\"']{{0,60}}?"
        r"(?::[ \t]*+(?![a-z]+ [a-z]+ [a-z])|\b(?:is|was|to)[ \t]++(?![a-z]+[.,;:]?(?:\s|$)))"
        r"([^\s/$`][^\n]{0,200})",
        None,
    ),
)


def by_form(text: str, lowered: str) -> Iterator[Found]:
    for form in _FORMS:
        if any(map(lowered.__contains__, form.clues)):
            for match in re.finditer(form.pattern, text):
                start, end = match.span(match.lastindex or 0)
                secret = text[start:end]
                if form.is_certain is None:
                    yield Found(start, end, form.kind, certain=False)
                elif form.is_certain(secret):
                    before = line_before(text, start)
                    is_sample = values.is_example(secret) and is_in_comment(before)
                    yield Found(start, end, form.kind, certain=not is_sample)
