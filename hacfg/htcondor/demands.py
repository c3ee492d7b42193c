"""A demand on the text of a value of HTCondor's, and those that grammars are made of."""

import re
from collections.abc import Callable

from attrs import evolve, frozen

from hacfg.htcondor import value_syntax as syntax
from hacfg.htcondor.names import CATALOG

WORDS = r"[^,\s]+"


@frozen
class Demand:
    form: str | Callable[[str], bool]  # a pattern for all of the text, or a test
    takes: str  # ends the sentence "The option takes …"
    consequence: str
    items: str | None = None  # the pattern of an item, if the demand is on each
    sure: bool = True  # or else the value may work as meant, or the harm is small
    one_is_enough: bool = False  # it is sure only if no item meets it
    since: str | None = None
    unless_set: tuple[str, ...] = ()  # options that may cure it, and so leave a doubt
    words: tuple[str, ...] = ()  # to suggest

    def parts_of(self, text: str) -> list[str]:
        return re.findall(self.items, text) if self.items else [text]

    def is_met_by(self, text: str) -> bool:
        if isinstance(self.form, str):
            return bool(re.fullmatch(self.form, text, re.DOTALL))
        return self.form(text)


def one_of(words: str, takes: str, items: str | None = WORDS, form: str = "(?:{})") -> Demand:
    choices = tuple(words.split())
    pattern = "(?i)" + form.format("|".join(choices))
    return Demand(pattern, takes, "HTCondor ignores it", items, sure=False, words=choices)


ROOT = r'(?:[/\\]|"?[A-Za-z]:)'  # Windows takes quotes around a program
ABSOLUTE = Demand(
    rf"{ROOT}.*",
    "an absolute path",
    "a daemon starts a relative path from the folder `LOG`, and does not expand `~`",
    sure=False,
)
# Blanks are at home in the paths of Windows.
ONE_PATH = Demand(
    r"(?!/.*[\s,]/).*", "one path", "HTCondor takes all of the text for one name", sure=False
)
NO_RELATIVE_FOLDER = Demand(
    rf"{ROOT}.*|\.\.?/.*|[^/]*+",
    "an absolute path",
    "a daemon looks for its folder inside `LOG`, and cannot write there",
)
NOT_SEARCHED = evolve(ABSOLUTE, consequence="HTCondor does not search `PATH` for it", sure=True)
NO_ARGUMENTS = Demand(
    r"(?!.*\s(?:-\S|/)).*",
    "a program without arguments",
    "HTCondor takes the arguments for part of the file's name, and cannot run it",
)
ENDPOINT = Demand(
    syntax.is_endpoint,
    "`host`, `host:port` or `host:port?sock=name`",
    "nothing can be reached at this address",
    WORDS,
)
SOCKET_NAME = Demand(
    r"(?!.*[?&;]sock=[\w.-]*+[^&;>%]).*",
    "only letters, digits, `.`, `-` and `_` after `sock=`",
    "the shared port refuses the name, so nothing can be reached at this address",
    WORDS,
)
_PARAMETER = r"(?:sock=[\w.-]++|noUDP=?+|(?:addrs|alias|CCBID|PrivAddr|PrivNet)=[^&;>]*+)"
PARAMETERS = Demand(
    rf"[^?]*+(?:\?(?:{_PARAMETER}[&;]?+)*+>?)?",
    "`?sock=name` after the port",
    "the call does not reach the daemon that is meant",
    WORDS,
    sure=False,
)
ARGUMENTS = Demand(
    syntax.is_arguments,
    "words without quotes, or one pair of double quotes around all of them",
    "HTCondor cannot split the arguments, and does not run the program",
)
DAEMON_ARGUMENTS = evolve(ARGUMENTS, consequence="the master does not start the daemon")
SWITCH_VALUES = Demand(
    r'(?!(?:.*[\s"])?-(?:(?:p|port|sock|local-name|n|name)"?\Z|p(?:ort)?\s++[^-0-9])).*',
    "a value after each switch that has one, and a number after `-p`",
    "the daemon exits",
)
KNOWN_SWITCHES = Demand(
    r'"?(?:\s*+(?:-[aclnpr]\S*+\s++\S++|-sock\s++\S++|-[bdflqstz]\S*+))++"?',
    "the switches of HTCondor's daemons, such as `-p 9620` or `-local-name NAME`",
    "the daemon exits",
)
SHORT_SOCKET = Demand(
    r"(?!.*-sock\s++[\w.-]{42}).*",
    "at most 41 characters after `-sock`",
    "on Linux the socket's address is too long, so the daemon cannot start behind the shared port",
    unless_set=("USE_SHARED_PORT", "DAEMON_SOCKET_DIR"),
)
ENVIRONMENT = Demand(
    syntax.is_environment,
    '`A=1;B=2`, or `"A=1 B=2"`',
    "HTCondor cannot read the environment, and does not run the program",
)
ONE_VARIABLE = Demand(
    r'".*|(?!.*[\s,][A-Z_][A-Z0-9_]*+=).*',
    "blanks between variables only inside double quotes",
    "the first variable gets the rest of the text for its value",
    r'^".*|[^;\s][^;\n]*',
    sure=False,
)
REGEX = Demand(syntax.is_regex, "a regular expression that PCRE2 compiles", "HTCondor ignores it")
INTERFACE = Demand(
    syntax.may_match_interface,
    "names or addresses of interfaces, with `*` for a wildcard, and no subnet, port or host name",
    "it matches no interface, and if nothing does no daemon will start",
    WORDS,
    one_is_enough=True,
)
KEY_NAME = Demand(
    r"[^/\\]+",
    "the name of a file in `SEC_PASSWORD_DIRECTORY`, without its folder",
    "no key has this name, so no token is signed with it",
    WORDS,
)
AD_LINE = Demand(
    r"[^=]++=.*",
    "a line `Name = expression` for each attribute",
    "the schedd drops this line and all after it",
    r"(?m)^[ \t]*+([^#\s].*)",
)
DEBUG_FLAGS = " ".join(
    f"D_{name}"
    for name in [
        *CATALOG.table("DEBUG"),
        *("ALL", "ANY", "BACKTRACE", "BUG", "CAT", "CATEGORY", "EXPR", "FAILURE", "FDS", "IDENT"),
        *("LEVEL", "NOHEADER", "PID", "SUB_SECOND", "TIMESTAMP"),
    ]
)
