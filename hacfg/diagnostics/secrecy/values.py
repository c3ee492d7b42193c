"""Whether a value is a secret itself, or only says where one is or whether to use one."""

import re

from hacfg.diagnostics.secrecy.names import Strength

# Most texts have no name that calls for these patterns, so `re` compiles each at its first use.
_END = r"""(?![^\s,;&)\]}`"'\\])"""
# What a template, a macro, a redaction or a search pattern has in a secret's place.
_PLACEHOLDER = rf"""(?x)
      \$+\w*[({{] | `\w+[\s`] | \{{[{{%] | <% | %\{{ | \.[*+] | \(?\[\^
    | \\?\([.\[?] | \\[dsSwK1-9] | %s\W
    | [,;&] (?:\s|$|\w+=)
    | (?: \$(?:[A-Za-z_]+\d?|[A-Z_0-9]+|[@*]) (?:[/:@.]\S*)? | <[^<>\n]{{0,80}}> | \{{\w*\}}
        | @\w+@ | %\w+% | %(?:\(\w+\))?[sdqr] | __\w+__ | [xX]{{3,}} | [^\w\s]*+
        | (?i:\W?(?:redacted|hidden)) | PASSWORD | TOKEN | SECRET | VALUE | FILE | PATH
      ) {_END}"""
_POINTER = rf"""(?x)
      (?:@|\w+[:=])? (?:~|\.\.?)? /(?:[a-z0-9_.-]+|[A-Z][a-z]+|[A-Z]+) (?:/|{_END})
    | [a-z._-]+/[a-z._/-]+ {_END}
    | [A-Za-z]:[\\/] | \\\\\w | [a-z][a-z0-9+]*:// | env:
    | [\w./-]+ \.(?:pem|key|keytab|txt|conf|json|token|jwt|tkn|sh|py) {_END}"""
_SWITCH = (
    r"(?i)(?:true|false|yes|no|on|off|none|null|nil|unset|undefined|auto|default|required|optional"
    rf"|preferred|never|always|enabled|disabled|prompt|stdin|files|compat|sss|-?\d{{1,2}}){_END}"
)
_EXPRESSION = (
    r"\(.*\)\s*$|[\w.]+\(.*\)(?!\w)|\S+\s+(?:[=!<>]=|=[?!]=|[<>?+*/]\s|is(?:nt)?\s)|MY\.|TARGET\."
)
_WORD_OR_COUNT = rf"(?:[a-z]{{1,7}}|[A-Z][a-z]{{1,6}}|[A-Z]{{1,6}}|\d{{1,6}}){_END}"
_COUNT = rf"\d{{1,4}}(?:\.\d+)?{_END}"
_EXAMPLE = (
    rf"(?i)(?:(?:my|your|the|some)?[_-]?(?:pass(?:w(?:or)?d)?|secret|token|key)|change_?me){_END}"
)
_NUMBERED_WORD = r"[a-z]+[0-9]*|[0-9]+|[A-Za-z]+"
_LONG_RUN = 20


def is_secret(value: str, strength: Strength) -> bool:
    """`value` has no quotes round it. What follows it on its line may come with it."""
    if not strength or is_placeholder(value):
        return False
    if strength is Strength.ALWAYS:
        return True
    if any(re.match(pattern, value) for pattern in (_POINTER, _SWITCH, _EXPRESSION)):
        return False
    if strength is Strength.LIKELY:
        return not re.match(_COUNT, value)
    if strength is Strength.BARE:
        return not re.match(_WORD_OR_COUNT, value)
    if strength is Strength.FAINT:
        return looks_random(value, _LONG_RUN)
    return strength is Strength.STRONG or looks_random(value)


def is_placeholder(value: str) -> bool:
    return bool(re.match(_PLACEHOLDER, value))


def is_like_a_variable(value: str) -> bool:
    """`$word` is one in a script, and a literal in a scheduler's option."""
    return value[:1] == "$" and value[1:2].islower() and "(" not in value


def is_example(value: str) -> bool:
    """As in the comments of a sample file."""
    return bool(re.match(_EXAMPLE, value))


def looks_random(value: str, length: int = 0) -> bool:
    """Whether its first word mixes letters and digits as no host, path or version does."""
    if re.match(_POINTER, value):
        return False
    runs = re.findall(r"[A-Za-z0-9+]{8,}", next(iter(value.split(maxsplit=1)), ""))
    return any(len(run) >= length and not re.fullmatch(_NUMBERED_WORD, run) for run in runs)
