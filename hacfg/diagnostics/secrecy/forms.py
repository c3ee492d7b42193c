"""Secrets that are known by their form, whatever they are called."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hacfg.diagnostics.secrecy import values
from hacfg.diagnostics.secrecy.found import KEY, PASSWORD, TOKEN, Found, is_in_comment, line_before
from hacfg.diagnostics.secrecy.names import Strength


def _is_literal(text: str) -> bool:
    return not values.is_placeholder(text)


def _is_password(text: str) -> bool:
    return values.is_secret(text, Strength.STRONG)


def _is_token(text: str) -> bool:
    return values.is_secret(text, Strength.BARE)


def _never(text: str) -> bool:
    return False


class _Form(NamedTuple):
    kind: str
    clues: tuple[str, ...]  # in lower case. Without one, the pattern is not even compiled
    pattern: re.Pattern[str]  # the last group that matches is the secret
    is_certain: Callable[[str], bool] = _is_literal


_ARGUMENT = r"""(?:\\?"([^"\n]{1,256}?)\\?"|'([^'\n]{1,256})'|([^\s"'-][^\s"']{0,255}))"""
_SAME_COMMAND = r"\b[^\n|;&]{0,200}?\s"
_AS_A_COMMAND = r"(?:(?<![\w/.-])|(?<=bin/))"  # and not a folder of that name
_SAYS = r"(?i:pass(?:wor|w)d|passphrase|secret|\bpwd?)\b"

_FORMS = (
    _Form(
        "a private key",
        ("private key",),
        re.compile(
            r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"((?:\s{1,9}[\w-]{1,20}: [^\n]{1,80}){0,4}(?:[\s#\"',]|\\n?){0,80}+"
            r"[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s\\#\"',]*+)"
        ),
        bool,
    ),
    _Form(
        "a private key",
        ("private key",),
        re.compile(r"PRIVATE KEY-----\s+([A-Za-z0-9+/=]{1,15})\s+-----END "),  # cut short
    ),
    _Form("a private key", ("private-lines",), re.compile(r"Private-Lines: \d+\n([\w+/=\n]{16,})")),
    _Form(KEY, ('"kty"',), re.compile(r'"(?:[kdpq]|d[pq]|qi)"\s*:\s*"([\w+/=-]{16,})"')),
    _Form(TOKEN, ("eyj",), re.compile(r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,})")),
    _Form(TOKEN, ("eyj",), re.compile(r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w.-]*)"), _never),
    _Form(
        TOKEN,
        ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "hvs.", "age-secret-key-"),
        re.compile(
            r"\b((?:gh[pos]_|github_pat_|glpat-|xox[abp]-|hvs\.|AGE-SECRET-KEY-)[\w-]{20,})"
        ),
    ),
    _Form(TOKEN, ("hooks.slack",), re.compile(r"hooks\.slack\.com/services/\w+/\w+/(\w{16,})")),
    _Form(
        TOKEN,
        ("authorization",),
        re.compile(
            r"""(?i)\bauthorization\\?["']?\]?[ \t]?[:=][ \t]?\\?["']?"""
            r"""(?:bearer|basic|token|apikey|splunk)[ \t]+([^\s"'\\]+)"""
        ),
        _is_token,
    ),
    _Form(TOKEN, ("bearer",), re.compile(r"(?i)\bbearer[ \t]+([\w.~+/=-]+)"), values.looks_random),
    _Form(
        PASSWORD,
        ("://",),
        re.compile(
            r"""://[^\s:/@\["']{0,64}:(?!\d+[/?,])([^\s"']{1,256}?)@(?!sha\d+:)(?=[\w\[$][^\s/@]*+(?!@))"""
        ),
    ),
    _Form(PASSWORD, ("@tcp(", "@unix("), re.compile(r"""\w:([^\s"':]{1,256})@(?:tcp|unix)\(""")),
    _Form(TOKEN, ("://",), re.compile(r"://([\w-]{20,256})@\w"), values.looks_random),
    _Form(PASSWORD, ("&p=",), re.compile(r"""[?&]u=[^\s&]{1,64}&p=([^\s&"']+)""")),
    _Form(
        "a password's hash",
        ("$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$"),
        re.compile(r"(?<![\w$])(\$(?:[156y]|2[aby]|apr1)\$[\w./=$]{22,})"),
        bool,
    ),
    _Form(PASSWORD, ("identified by",), re.compile(r"(?i)identified by\s+'([^'\n]+)'")),
    _Form(PASSWORD, ("<passw",), re.compile(r"(?i)<passw(?:or)?d>([^<\s]{1,256})</"), _is_password),
    # Programs that take one after a flag that says nothing.
    _Form(
        PASSWORD,
        ("mysql", "mariadb"),
        re.compile(rf"{_AS_A_COMMAND}(?:mysql|mariadb)(?:dump|admin)?{_SAME_COMMAND}-p{_ARGUMENT}"),
        _is_password,
    ),
    _Form(PASSWORD, ("sshpass",), re.compile(rf"\bsshpass\s+-p ?{_ARGUMENT}"), _is_password),
    _Form(
        PASSWORD,
        ("ipmitool",),
        re.compile(rf"\bipmitool{_SAME_COMMAND}-P ?{_ARGUMENT}"),
        _is_password,
    ),
    _Form(
        PASSWORD,
        ("ldap",),
        re.compile(rf"\bldap(?:search|add|modify|delete|whoami){_SAME_COMMAND}-w ?{_ARGUMENT}"),
        _is_password,
    ),
    _Form(
        PASSWORD,
        ("condor_store_cred",),
        re.compile(rf"\bcondor_store_cred{_SAME_COMMAND}-p {_ARGUMENT}"),
        _is_password,
    ),
    _Form(
        PASSWORD,
        ("curl",),
        re.compile(
            rf"""\bcurl{_SAME_COMMAND}(?:-u ?|--user[ =])\\?["']?[^\s:"']{{1,64}}:([^\s"']+)"""
        ),
    ),
    # Files that part a name from its value with a blank.
    _Form(
        PASSWORD,
        ("bindpw", "rootpw", "password"),
        re.compile(
            r"(?m)(?:^[ \t]{0,16}(?:bindpw|rootpw|password)|\blogin \S{1,64} password)[ \t]+(\S+)$"
        ),
        _is_password,
    ),
    # Comments, such as "the password was hunter2", but not "where the pool password is kept".
    _Form(
        PASSWORD,
        ("passw", "passphrase"),
        re.compile(
            r"(?im)#[^\n#]{0,120}?\bpass(?:word|phrase)\b[^.\n]{0,40}?(?::|\b(?:is|was))[ \t]+"
            r"(?!sha\d|md5|aes|base64|utf)((?=\S{0,40}\d)[A-Za-z][^\s/]{5,80}?)\.?$"
        ),
        _is_password,
    ),
    _Form(
        PASSWORD,
        ("passw", "passphrase", "secret", "pw"),
        re.compile(
            rf"(?<![\w/-]){_SAYS}[^.\n=`\"']{{0,60}}?"
            r"(?::[ \t]*+(?![a-z]+ [a-z]+ [a-z])|\b(?:is|was|to)[ \t]++(?![a-z]+[.,;:]?(?:\s|$)))"
            r"([^\s/$`][^\n]{0,200})"
        ),
        _never,
    ),
)


def by_form(text: str, lowered: str) -> Iterator[Found]:
    for form in _FORMS:
        if any(map(lowered.__contains__, form.clues)):
            for match in form.pattern.finditer(text):
                start, end = match.span(match.lastindex or 0)
                secret = text[start:end]
                if form.is_certain is _never:
                    yield Found(start, end, form.kind, certain=False)
                elif form.is_certain(secret):
                    is_sample = values.is_example(secret) and is_in_comment(
                        line_before(text, start)
                    )
                    yield Found(start, end, form.kind, certain=not is_sample)
