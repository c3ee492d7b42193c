"""Common typos and habits from other formats, each recognised on the line where parsing stopped."""

import re
from collections.abc import Callable

from attrs import frozen

_ITEM = r"""(?:"[^"]*"|'[^']*'|(?:[\w.:/-]|\[[\d,-]+\])++)"""
_NAME = r"(?:[\w.-]|\[[\d,-]+\])++"
_KEY = r"(?P<key>[A-Za-z_][\w.]*+)"
_START = r"(?:^|[{,])\s*+"
_VALUE_END = r"(?=\s*(?:$|[,}#]))"
_LIST_KEY = r"\b(?P<key>[a-z_]+\s*\+?=\s*|hosts\s+|on\s+)"
_VERBATIM = "paste native text into verbatim '''…'''"
_RANGE_FIX = "a range holds numbers only, with no spaces: node[01-16,20]"
BRACES_FIX = "write `keyword name {`, then its statements, then `}`; a list is `key = [a, b]`"


@frozen
class Typo:
    """The group `at` of its pattern is what gets marked."""

    pattern: str
    message: str
    fix: str | Callable[[re.Match[str]], str]


def _in_quotes(found: re.Match[str]) -> str:
    text = found["at"]
    if text.count('"') == 1 and text.endswith('"'):  # only the first quote is missing
        return f'write "{text}'
    quote = '"' if not re.search(r'["\\]', text) else "'''" if "'" in text else "'"
    return f"write {quote}{text}{quote}"


def _as_list(found: re.Match[str]) -> str:
    return f"write `{found['key']}[{', '.join(re.findall(_ITEM, found['at']))}]`"


def _with_units(found: re.Match[str]) -> str:
    """In the spelling that will pass, so that one fix does not lead to the next message."""
    text = re.sub(r"\s", "", found["at"])
    if size := re.fullmatch(r"([\d.]+)(?!m$)((?i:[KMGTP]))(?i:i?B)?", text):
        return f"write `{size[1]}{size[2].upper()}iB`"
    spelt_out = r"(?i)(?:week|day|hour|hr|minute|min|second|sec)s?"
    return f"write `{re.sub(spelt_out, lambda unit: unit[0][0].lower(), text)}`"


TYPOS = (  # the first that fits wins
    # Other formats
    Typo(
        r"^(?P<at><{7}|={7}|>{7}|\|{7}).*",
        "a marker of a merge conflict",
        "keep one side of the conflict, and delete its `<<<<<<<`, `=======` and `>>>>>>>` lines",
    ),
    Typo(r"(?P<at>[“”‘’„«»])", "a curly quote", "use a straight one: \" or '"),
    Typo(r"(?P<at>[\u2010-\u2014\u2212])", "a typographic dash", "use a plain `-`"),
    Typo(r"(?:^|[^=\s]\s|[{}])\s*(?P<at>//|/\*)", "not a comment", "comments start with #"),
    Typo(r"^\s*(?P<at>;|--+|%|<!--)", "not a comment", "comments start with #"),
    Typo(
        r"(?P<at>;)\s*(?:$|[#}]|/[/*]|\w+\s*\+?=)",
        "a stray `;`",
        "a line end or a comma ends a statement",
    ),
    Typo(r'(?P<at>""").*', "a long string takes single quotes", "write '''…'''"),
    Typo(
        r"^[^#]*(?P<at>\\)\s*$",
        "lines are not continued with `\\`",
        "a list or a '''string''' may span lines",
    ),
    Typo(
        r"^\s*(?P<at>(?i:if|elif|else|endif)\b(?!\s*=)|include\s[\w\s]*:|Include\s|[\w.]+\s*@=).*",
        "a line in the scheduler's own syntax",
        _VERBATIM,
    ),
    Typo(
        r"^\s*(?P<at>\w+=\S+(?:\s+\w+=\S+)+)",
        "several settings with no commas, as in slurm.conf",
        f"give each a line of its own, or {_VERBATIM}",
    ),
    Typo(r"^\s*(?P<at>\[[\w .]+\]|[\w. ]+:)\s*$", "a block takes braces", BRACES_FIX),
    Typo(r"^\s*[a-z]+\s+\S+\s*(?P<at>=)\s*\{", "a block takes no `=`", "delete it"),
    Typo(
        r"^\s*(?P<at>const|var|set|export)\s+\w+\s*=.*",
        "not a word of the language",
        "a constant is `let name = value`, and a setting is `key = value`",
    ),
    # Loops and overrides
    Typo(
        rf"{_START}for\s+\w+\s+in\s+(?P<at>[./][^\s{{]+)",
        "a table's path needs quotes",
        _in_quotes,
    ),
    Typo(
        rf"{_START}(?P<at>(?:for|foreach|each)\b(?!\s*\+?=)(?!\s+\w+\s+in\s+\S[^#]*\{{)[^{{#]*[^\s{{#])",
        "this is not how a loop starts",
        'write `for row in "nodes.csv" {` or `for x in [a, b] {`, with the brace on the same line',
    ),
    Typo(
        rf"{_START}(?P<at>override\s+(?:let\s|define\s|[\w.]+\s*\+=|[\w.]+[^=#]*\{{|\{{))",
        "`override` stands before one setting",
        "write `override KEY = value`, inside the setting's block",
    ),
    Typo(
        r"(?:=|^\s*[a-z]+)\s+(?P<at>\$\{(?P<name>[\w.]+)\})(?=\s*(?:$|[,{}#]))",
        "`${…}` belongs in a string",
        lambda found: f'write `{found["name"]}`, or "{found["at"]}" for text',
    ),
    # Settings
    Typo(
        r"^\s*(?!define\b)(?P<at>[a-z]+(?:\s+[^\s={}]+)*?)\s+[\w.]+\s*\+?=[^{]*\}",
        "this block has no `{`",
        "add one before its first setting",
    ),
    Typo(
        rf"""{_START}(?P<at>["']{_KEY}["'])\s*[:=]""",
        "a key takes no quotes",
        lambda found: f"write `{found['key']} = …`",
    ),
    Typo(
        rf"{_START}{_KEY}\s*(?P<at>==+|:=|=>|<-|=\+(?=\s)|\uff1d)\s*\S?",
        "a setting takes a plain `=`",
        "write `key = value`, or `key += value` to add to a list",
    ),
    Typo(
        rf"{_KEY}\s*(?P<at>-=)",
        "there is no `-=`",
        "give the whole value; `a - b` takes hosts out of a host set",
    ),
    Typo(
        rf"{_START}(?!use\b)(?P<at>{_KEY}\s*:)\s*(?P<value>[^,}}#]*)",
        "a setting takes `=`, not `:`",
        lambda found: f"write `{found['key']} = {found['value'].strip()}`",
    ),
    Typo(
        rf"{_START}(?:let\s+)?(?P<at>\w+(?:-\w+)+)\s*\+?=",
        "a key has no `-`",
        lambda found: f"write `{found['at'].replace('-', '_')}`",
    ),
    Typo(r"^\s*(?P<at>let\s+\w+)\s+[^=\s]", "a constant needs `=`", "write `let name = value`"),
    Typo(
        rf"{_KEY}\s*(?P<at>\+?=)\s*(?:$|[,}}#])",
        "a setting with no value",
        lambda found: f'give one; `{found["key"]} = unset` drops a default, and "" is empty text',
    ),
    Typo(
        rf"=\s*{_ITEM}\s+(?P<at>{_KEY})\s*\+?=\s",
        "two settings with nothing between them",
        "put a comma or a line break before this one",
    ),
    Typo(r",\s*(?P<at>,)", "one comma too many", "delete it"),
    # Values
    Typo(r"^[^\[#]*=[^\[#]*(?P<at>\])\s*$", "this `]` closes nothing", "add its `[`, or delete it"),
    Typo(
        rf"=\s*(?P<at>\d{{1,3}}(?:,\d{{3}})+[A-Za-z]*|\d+,\d+[A-Za-z]+){_VALUE_END}",
        "a comma in a number",
        "write `1024` for 1,024 and `1.5` for 1,5; a list needs brackets",
    ),
    Typo(
        rf"=\s*(?P<at>(?:\d[\d.]*+\s*[A-Za-z]++\s*?)+){_VALUE_END}",
        "a space between a number and its unit",
        _with_units,
    ),
    Typo(
        rf"{_LIST_KEY}(?P<at>\d+\s*[*/]\s*\d\w*)",
        "there is no arithmetic",
        "write the result",
    ),
    Typo(
        rf"(?P<key>\b[\w.]++(?:\s*\+?=\s*|\s+))(?P<at>{_ITEM}(?:\s*,\s*{_ITEM})+)"
        r"(?=\s*(?:$|[,{}#]))",
        "a list needs brackets",
        _as_list,
    ),
    Typo(
        rf"(?P<key>\b[\w.]++\s*\+?=\s*)(?P<at>[({{]\s*{_ITEM}(?:\s*,\s*{_ITEM})+\s*[)}}])",
        "a list takes square brackets",
        _as_list,
    ),
    Typo(
        rf"{_LIST_KEY}(?P<at>{_NAME}(?:\s+(?![-+&]\s|extends\b){_NAME})+)(?=\s*(?:$|[,{{}}#]))",
        "several words where one value belongs",
        lambda found: f'{_as_list(found)} for a list, or "{found["at"]}" for text',
    ),
    Typo(
        r"[\w\])](?P<at>[+&] ?| [-+&])(?=[\w(\[])",
        "an operator needs a space on each side",
        lambda found: f"write `a {found['at'].strip()} b`",
    ),
    Typo(
        r"(?:^|[\s=\[,])(?P<at>[A-Za-z0-9_.-]*+(?![\x00-\x7f])\w[\w.-]*)",
        "a letter outside ASCII",
        "a name takes a-z, digits and `_.-` only; other text needs quotes",
    ),
    Typo(r"[\w.](?P<at>\[[\d,-]*+)(?=\s*(?:$|[{}#]))", "this range is never closed", "add `]`"),
    Typo(r"\w(?P<at>\{\d+(?:\.\.|-)\d+\})", "not a host range", _RANGE_FIX),
    Typo(r"\w(?P<at>\[[^\]\"']*[^\]\d,\"'-][^\]\"']*\])", "not a host range", _RANGE_FIX),
    Typo(
        r"\b(?:hosts|on|nodes|clients|execute|submit)\s+=?\s*(?P<at>[\w.-]*\*)",
        "a host set has no wildcards",
        "write a range such as node[01-16], or the name of a role",
    ),
    # Quotes
    Typo(r"^\s*include\s+(?P<at>[^\s\"'#]+)\s*(?:$|#)", "this value needs quotes", _in_quotes),
    Typo(
        rf"{_START}(?P<at>(?:hosts|use|verbatim|include|let \w+ =)\s+{_ITEM}){_VALUE_END}",
        "this statement needs a line of its own",
        "put a line break before and after it, with no comma",
    ),
    Typo(
        r'=\s*(?P<at>"[^"]*")[^\s,}\]#]',
        "this string ends at its second quote",
        "add the closing quote if it is missing; a 'raw string' may hold double quotes",
    ),
    Typo(
        r"""^[^(]*?[\[,]\s*(?P<at>[^\s,\[\]"'#]*[^\w\s,\[\]"'#.:-][^\s,\[\]"'#]*)\s*[,\]]""",
        "this item needs quotes",
        _in_quotes,
    ),
    Typo(  # a line of a native file, whose value runs to the end
        r"""^\s*(?:define\s+)?[A-Z][\w.]*+\s*\+?=\s*+(?![^(]*,\s+[\w.]+\s*=[^=?!])"""
        r"""(?P<at>(?!["'\[])(?:\$\{\w+\}|[^{}#])*?)\s*(?:$|#)""",
        "this value needs quotes",
        _in_quotes,
    ),
    Typo(
        r"""(?:=|^\s*(?:include|use|file)\s)\s*(?![\s"'\[{=])"""
        r"(?P<at>(?>\$\{\w+\}|\([^()]*\)|=[?!]=|[=!<>]=|[^{}#,=])+?)"
        r"(?=\s*(?:$|[,{}#]))",
        "this value needs quotes",
        _in_quotes,
    ),
)
