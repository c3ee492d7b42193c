"""Names in expressions that will be undefined: text, macros and typos taken for attributes.

Sites and jobs invent attributes freely, so an unknown name alone is never a finding.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from hacfg.diagnostics import Label
from hacfg.htcondor.classad.inference import outcomes
from hacfg.htcondor.classad.names import attributes, functions, known
from hacfg.htcondor.classad.slips import a_word_from
from hacfg.htcondor.classad.syntax import WORDS_FOR_ABSENT, WORDS_FOR_PRESENT, Kind, Node
from hacfg.htcondor.classad.types import COMPARISONS, Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.typos import within_edits, words_in
from hacfg.htcondor.usage import Expression, unquoted, within
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span, severity_of_line

_SCOPE = re.compile(r"(?i)(?:MY|TARGET|OTHER|SELF|PARENT|JOB|MACHINE|SLOT)\.")
# The startd puts these options into its ad under their own names.
_POLICY = re.compile(
    r"(?:SUSPEND|CONTINUE|PREEMPT|KILL|WANT_\w+|CLAIM_WORKLIFE|PERIODIC_CHECKPOINT|HIBERNATE"
    r"|(?:START|EVICT)_BACKFILL)(?:_VANILLA|_VM)?|MY|TARGET"
)
_COMPOSED = re.compile(r"^(?:SLOT[0-9]+_|VM[0-9]+_|RECENT|MATCH_EXP_|MATCH_|MACHINEATTR)|_RAW$")
_COMPARE_TEXT = ("strcmp", "stricmp")
_HOST_TEXT = r"\$\((?:(?:FULL_)?HOSTNAME|IP_ADDRESS|ARCH|OPSYS(?:ANDVER|(?:SHORT)?NAME)?)\)"
_BARE_HOST_TEXT = re.compile(
    rf"(?i)(?:^|[=?!]=\s*+|[(&|]\s*+(?=\S+\s*+[=!]))({_HOST_TEXT})(?=\s*+(?:$|[=!)&|]))"
)
_WORDS = r"[A-Za-z_]\w*(?:[-./]\w+)*|'[^']*'"
_SWITCHES = ("YES", "NO", "ON", "OFF")
_TRUTHS = (*_SWITCHES, "T", "F")
_KEYWORDS = ("True", "False", "Undefined")
_MOST_UNKNOWN = 500


def _attribute(node: Node) -> str:
    """`Memory` for `TARGET.Memory`; a record's name for one of its fields."""
    scope = _SCOPE.match(node.name)
    return node.name[scope.end() if scope else 0 :].partition(".")[0].strip("'")


class Vocabulary:
    """The attributes of one host's ads, as far as its files show them."""

    def __init__(self, config: Config) -> None:
        self.config, self.usage = config, config.usage
        self.own = {key: name for ad in self.usage.added.values() for key, name in ad.items()}

    def knows(self, name: str) -> bool:
        keys = (name.upper(), _COMPOSED.sub("", name.upper()))
        return any(it in self.own or it in attributes() or _POLICY.fullmatch(it) for it in keys)

    def unknown(self) -> Iterator[tuple[Expression, Node]]:
        for expression, tree in self.trees():
            names = (node for node in tree.walk(into_records=False) if node.kind is Kind.NAME)
            yield from ((expression, it) for it in names if not self.knows(_attribute(it)))

    def trees(self) -> Iterator[tuple[Expression, Node]]:
        return ((it, it.tree) for it in self.usage.expressions if isinstance(it.tree, Node))

    def is_macro(self, expression: Expression, node: Node) -> bool:
        name = re.sub(r"(?i)^MY\.", "", node.name)
        if (
            not name.isidentifier()
            or name.upper() == expression.context.defines
            or self.knows(name)
        ):
            return False
        line = self.config.last.get(name.upper())
        if (line and line.given) or (name.isupper() and "_" in name and self.usage.spec(name)):
            return True
        # A short default such as MAIL or LOCAL is more likely to be a word.
        distinct = name in ("MINUTE", "HOUR") or len(name) > 6
        return distinct and not name.islower() and bool(self.config.get(name))

    def meant(self, node: Node) -> str | None:
        name = _attribute(node)
        if self.knows(name):
            return None
        if node.name.upper().startswith(f"{name.upper()}.") and _nearest(name, ("TARGET",), 1):
            return "TARGET"
        if keyword := _nearest(node.name, _KEYWORDS, 1):
            return keyword
        edits = 0 if len(name) < 6 else 1 if len(name) < 13 else 2
        own = tuple(self.own.values())
        near = _nearest(name, own, edits) or _nearest(name, None, edits)
        is_ours = not node.name.upper().startswith("TARGET.")
        return (
            near or _a_word_from(name, None) or _a_word_from(name, self._unread if is_ours else ())
        )

    @cached_property
    def _unread(self) -> tuple[str, ...]:
        """The advertised attributes that no expression names.

        A site names its attributes alike, so one that is in use is no sign that another is a slip.
        """
        named = {_attribute(node).upper() for _, tree in self.trees() for node in tree.walk()}
        unread = (name for key, name in self.usage.advertised.items() if key not in named)
        return tuple(unread) if self.config.whole else ()

    def was_advertised(self, name: str) -> bool:
        """By a list that a later line starts afresh, which is then the mistake."""
        lists = (it for it in self.config.definitions if it.key.endswith(("_ATTRS", "_EXPRS")))
        lost = (it for it in lists if it not in self.config.chains[it.key])
        return any(name.upper() in words_in(it.raw.text) and self.config.get(it.key) for it in lost)

    def holds_text(self, node: Node) -> bool:
        key = _attribute(node).upper() if node.kind is Kind.NAME else ""
        value = self.config.get(key) if key in self.own else None
        return any(it.type is Type.STRING for it in known(key)) or bool(
            value and value.text[0] == '"'
        )


@lru_cache(maxsize=1024)
def _nearest(name: str, among: tuple[str, ...] | None, edits: int) -> str | None:
    close = within_edits(name, attributes().values() if among is None else among, edits)
    stem = re.sub("[0-9]", "", name.upper())  # HasCuda11 is not a typo for HasCuda12
    return next((it for it in close if re.sub("[0-9]", "", it.upper()) != stem), None)


@lru_cache(maxsize=1024)
def _a_word_from(name: str, among: tuple[str, ...] | None) -> str | None:
    return a_word_from(name, attributes().values() if among is None else among)


def _candidates(
    words: Vocabulary, expression: Expression, tree: Node
) -> Iterator[tuple[Node, str]]:
    """Operands where text belongs, each with the attribute that it is compared with."""
    option = expression.option
    truth = option.type == "expr" and tree.name.upper() in _TRUTHS
    if truth or option.advertised:
        yield tree, ""
    if expression.context.gives is Type.STRING:
        yield from ((each, "") for each in outcomes(tree))
    for node in tree.walk(into_records=False):
        texts = _compared(node)
        yield from ((it, "") for it in texts if node.signs and it.name.upper() in _SWITCHES)
        for beside in filter(words.holds_text, texts):
            yield from ((it, _attribute(beside).upper()) for it in texts if it is not beside)


def _compared(node: Node) -> tuple[Node, ...]:
    """The sides of a comparison, or the arguments of a function that compares two strings."""
    if node.kind is not Kind.CALL:
        return node.parts if node.sign in COMPARISONS and len(node.parts) == 2 else ()
    function = functions().get(node.name.upper())
    takes = [each.type for each in function.parameters[:2]] if function else []
    compares = function and function.gives is Type.BOOL and takes == [Type.STRING] * 2
    return node.parts[:2] if compares or node.name.lower() in _COMPARE_TEXT else ()


def _is_text(words: Vocabulary, expression: Expression, node: Node, beside: str) -> bool | None:
    """True if it is surely meant as text, False if it probably is, and otherwise None."""
    text = expression.text[node.start : node.end]
    names = [each for each in node.walk() if each.kind is Kind.NAME]
    if not names or not re.fullmatch(_WORDS, text) or _SCOPE.match(text):
        return None
    if beside and text.lower() in (*WORDS_FOR_PRESENT, *WORDS_FOR_ABSENT):
        return None  # meant as a keyword
    fixed = (value.upper() for each in known(beside) for value in each.values.among)
    if text.upper() in (*fixed, *_TRUTHS):
        return None if text.upper() in words.own else True
    if any(words.is_macro(expression, each) for each in names):
        return None
    if text.startswith("'"):
        return None if words.knows(text.strip("'")) else True
    if any(words.knows(_attribute(each)) for each in names) or words.meant(names[0]):
        return None
    if not text.isidentifier():
        return text.islower()
    if re.search(r"[a-z][A-Z]|[A-Z]\w*_\w*[a-z]", text):
        return None  # spelt as attributes are
    return text.islower() and words.config.whole


@htcondor_rule
@once_per_span
def unquoted_string(config: Config) -> Findings:
    """Text in an expression has no double quotes, so it is read as an attribute.

    The expression parses, but the attribute is undefined: `Owner == ann` is true for no job.
    Single quotes make an attribute's name too. A word that is spelt as attributes are, such as
    `MachineOwner`, is taken to be one.

    Bad:

        ==> policy.conf
        START = Owner == pipeline

    Good:

        ==> policy.conf
        START = Owner == "pipeline"
    """
    words = Vocabulary(config)
    for expression, tree in words.trees():
        line, place = expression.option.definition, expression.places[0]
        if found := expression.parts and _BARE_HOST_TEXT.search(unquoted(place.text)):
            yield severity_of_line(line, True)(
                f"`{expression.option.name}` pastes `{found[1]}` without quotes",
                within(place, *found.span(1)),
                consequence="its text is read as an attribute, which is undefined",
                help=f'write `"{found[1]}"`',
            )
            continue
        for node, beside in _candidates(words, expression, tree):
            if (sure := _is_text(words, expression, node, beside)) is None:
                continue
            option, word = expression.option, expression.text[node.start : node.end].strip("'")[:60]
            truth = word.upper() in _TRUTHS
            yield severity_of_line(line, sure)(
                f"`{option.name}` reads `{word}` as an attribute, not as text",
                expression.locate(node),
                consequence="no ad is known to have such an attribute, so it is undefined",
                help="write `True` or `False`" if truth else f'write `"{word}"`, in double quotes',
            )


@htcondor_rule
@once_per_span
def macro_as_attribute(config: Config) -> Findings:
    """An expression names a macro or an option without `$()`.

    A bare name is looked up in the machine's and the job's ad, not in the configuration. Unless
    `STARTD_ATTRS` or a like option puts the macro there, it is undefined.

    Bad:

        ==> policy.conf
        LONG_CLAIM = 7200
        CLAIM_WORKLIFE = ifThenElse(Cpus > 1, LONG_CLAIM, 600)

    Good:

        ==> policy.conf
        LONG_CLAIM = 7200
        CLAIM_WORKLIFE = ifThenElse(Cpus > 1, $(LONG_CLAIM), 600)
    """
    words = Vocabulary(config)
    for expression, node in words.unknown():
        name, option = _attribute(node), expression.option
        if not words.is_macro(expression, node) or words.was_advertised(name):
            continue
        line = config.last.get(name.upper())
        is_itself = name.upper() == option.plain
        if line and line.given and not (config.whole or is_itself):
            config.image.caveats.skip("whether a file that was not given advertises a macro")
            continue
        advertise = "" if is_itself else ", or list it in STARTD_ATTRS or a like option"
        yield severity_of_line(option.definition, is_itself and node is expression.tree)(
            f"`{option.name}` uses the macro `{name}` as if it were an attribute",
            expression.locate(node),
            related=(Label(line.name.span, "a macro"),) if line and line.given else (),
            consequence="expressions cannot see macros, so it is undefined unless an ad has it",
            help=f"write `$({name})`{advertise}",
            option=option.name,
        )


@htcondor_rule
@once_per_span
def misspelt_attribute(config: Config) -> Findings:
    """An expression names an attribute that is a letter or two, or a word, away from a known one.

    An attribute that no ad has is undefined, without any message. Known are HTCondor's own, and
    those that the host's files advertise. A word may be cut short, left out or moved, as in
    `RequestMem` and `MemoryRequest`. Any other name is taken to be the site's own.

    Bad:

        ==> policy.conf
        START = TARGET.RequestMemeory <= 8192

    Good:

        ==> policy.conf
        START = TARGET.RequestMemory <= 8192
    """
    words = Vocabulary(config)
    for count, (expression, node) in enumerate(words.unknown()):
        if count >= _MOST_UNKNOWN:
            config.image.caveats.skip(f"the spelling of attributes past {_MOST_UNKNOWN} unknown")
            return
        span = expression.find(rf"(?<!\w)(?<!\$\(){re.escape(_attribute(node))}(?!\w)")
        if span and not words.is_macro(expression, node) and (meant := words.meant(node)):
            is_all = node is expression.tree and meant in _KEYWORDS
            yield severity_of_line(expression.option.definition, is_all)(
                f"`{expression.option.name}` refers to `{_attribute(node)}`, which looks misspelt",
                span,
                consequence="unless a job or a machine has such an attribute, it is undefined",
                help=f"did you mean `{meant}`?",
            )
