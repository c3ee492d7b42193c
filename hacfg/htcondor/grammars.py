"""What HTCondor demands of the text of a value, for each `grammar` of the catalog."""

import re
from collections.abc import Callable

from attrs import evolve, frozen

from hacfg.htcondor import value_syntax as syntax
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.usage import Option

NAMESAKE = "the daemon that the option is named after"
_WORDS = r"[^,\s]+"


@frozen
class Demand:
    form: str | Callable[[str], bool]  # a pattern for all of the text, or a test
    takes: str  # ends the sentence "The option takes …"
    consequence: str
    items: str | None = None  # the pattern of an item, if the demand is on each
    sure: bool = True  # or else the value may work as meant, or the harm is small
    one_is_enough: bool = False  # it is sure only if no item meets it
    since: str | None = None
    words: tuple[str, ...] = ()  # to suggest

    def parts_of(self, text: str) -> list[str]:
        return re.findall(self.items, text) if self.items else [text]

    def is_met_by(self, text: str) -> bool:
        if isinstance(self.form, str):
            return bool(re.fullmatch(self.form, text, re.DOTALL))
        return self.form(text)


@frozen
class Grammar:
    example: str
    demands: tuple[Demand, ...]  # only the first that fails is reported
    daemon: str | None = None  # without which the value does no harm
    rule: str = "malformed-value"

    def surely_refuses(self, text: str) -> bool:
        """As a whole: stray words in a list may do no harm."""
        return any(it.sure and not it.items and not it.is_met_by(text) for it in self.demands)


def _grammar(example: str, *demands: Demand, daemon: str | None = None) -> Grammar:
    return Grammar(example, demands, daemon)


def _words(words: str, takes: str, items: str | None = _WORDS, form: str = "(?:{})") -> Demand:
    choices = tuple(words.split())
    pattern = "(?i)" + form.format("|".join(choices))
    return Demand(pattern, takes, "HTCondor ignores it", items, sure=False, words=choices)


_ROOT = r'(?:[/\\]|"?[A-Za-z]:)'  # Windows takes quotes around a program
_ABSOLUTE = Demand(
    rf"{_ROOT}.*",
    "an absolute path",
    "a daemon starts a relative path from the folder `LOG`, and does not expand `~`",
    sure=False,
)
# Blanks are at home in the paths of Windows.
_ONE_PATH = Demand(
    r"(?!/.*[\s,]/).*", "one path", "HTCondor takes all of the text for one name", sure=False
)
_NO_RELATIVE_FOLDER = Demand(
    rf"{_ROOT}.*|\.\.?/.*|[^/]*+",
    "an absolute path",
    "a daemon looks for its folder inside `LOG`, and cannot write there",
)
_NOT_SEARCHED = evolve(_ABSOLUTE, consequence="HTCondor does not search `PATH` for it", sure=True)
_NO_ARGUMENTS = Demand(
    r"(?!.*\s(?:-\S|/)).*",
    "a program without arguments",
    "HTCondor takes the arguments for part of the file's name, and cannot run it",
)
_ENDPOINT = Demand(
    syntax.is_endpoint,
    "`host`, `host:port` or `host:port?sock=name`",
    "nothing can be reached at this address",
    _WORDS,
)
_PARAMETER = r"(?:sock=[\w.-]++|noUDP=?+|(?:addrs|alias|CCBID|PrivAddr|PrivNet)=[^&;>]*+)"
_PARAMETERS = Demand(
    rf"[^?]*+(?:\?(?:{_PARAMETER}[&;]?+)*+>?)?",
    "`?sock=name` after the port",
    "the call does not reach the daemon that is meant",
    _WORDS,
    sure=False,
)
_ARGUMENTS = Demand(
    syntax.is_arguments,
    "words without quotes, or one pair of double quotes around all of them",
    "HTCondor cannot split the arguments, and does not run the program",
)
_DAEMON_ARGUMENTS = evolve(_ARGUMENTS, consequence="the master does not start the daemon")
_SWITCH_VALUES = Demand(
    r'(?!(?:.*[\s"])?-(?:(?:p|port|sock|local-name|n|name)"?\Z|p(?:ort)?\s++[^-0-9])).*',
    "a value after each switch that has one, and a number after `-p`",
    "the daemon exits",
)
_KNOWN_SWITCHES = Demand(
    r'"?(?:\s*+(?:-[aclnpr]\S*+\s++\S++|-sock\s++\S++|-[bdflqstz]\S*+))++"?',
    "the switches of HTCondor's daemons, such as `-p 9620` or `-local-name NAME`",
    "the daemon exits",
)
_ENVIRONMENT = Demand(
    syntax.is_environment,
    '`A=1;B=2`, or `"A=1 B=2"`',
    "HTCondor cannot read the environment, and does not run the program",
)
_ONE_VARIABLE = Demand(
    r'".*|(?!.*[\s,][A-Z_][A-Z0-9_]*+=).*',
    "blanks between variables only inside double quotes",
    "the first variable gets the rest of the text for its value",
    r'^".*|[^;\s][^;\n]*',
    sure=False,
)
_REGEX = Demand(syntax.is_regex, "a regular expression that PCRE2 compiles", "HTCondor ignores it")
_INTERFACE = Demand(
    syntax.may_match_interface,
    "names or addresses of interfaces, with `*` for a wildcard, and no subnet, port or host name",
    "it matches no interface, and if nothing does no daemon will start",
    _WORDS,
    one_is_enough=True,
)
_KEY_NAME = Demand(
    r"[^/\\]+",
    "the name of a file in `SEC_PASSWORD_DIRECTORY`, without its folder",
    "no key has this name, so no token is signed with it",
    _WORDS,
)
_DEBUG_FLAGS = " ".join(
    f"D_{name}"
    for name in [
        *CATALOG.table("DEBUG"),
        *("ALL", "ANY", "BACKTRACE", "BUG", "CAT", "CATEGORY", "EXPR", "FAILURE", "FDS", "IDENT"),
        *("LEVEL", "NOHEADER", "PID", "SUB_SECOND", "TIMESTAMP"),
    ]
)

GRAMMARS = {
    "path": _grammar("/srv/condor/data", _ABSOLUTE, _ONE_PATH),
    "path-or-auto": _grammar("/run/condor", evolve(_ABSOLUTE, form=rf"auto|{_ROOT}.*"), _ONE_PATH),
    "paths": _grammar("/srv/a, /srv/b", evolve(_ABSOLUTE, items=r"[^,\s][^,]*")),
    "log": _grammar(
        "/var/log/condor/ExtraLog",
        _NO_RELATIVE_FOLDER,
        evolve(_ABSOLUTE, form=rf"SYSLOG|NUL|OUTDBGSTR|[12]>|{_ROOT}.*"),
        _ONE_PATH,
    ),
    "state-folder": _grammar("/srv/condor/data", _NO_RELATIVE_FOLDER, _ABSOLUTE, _ONE_PATH),
    "base-folder": _grammar(
        "/var/lib/condor",
        evolve(
            _ABSOLUTE,
            consequence="the daemons change their working folder, and then do not find it",
            sure=True,
        ),
        _ONE_PATH,
    ),
    "program": _grammar("/usr/bin/true", _NOT_SEARCHED, _NO_ARGUMENTS),
    "daemon-program": _grammar("/usr/sbin/daemon", _NOT_SEARCHED, _NO_ARGUMENTS, daemon=NAMESAKE),
    "searched-program": _grammar("/usr/bin/true", _NO_ARGUMENTS),
    "mounts": _grammar(  # or an expression
        "/tmp, /var/tmp",
        Demand(
            r'.*["(?].*|[\w.]+|(?:/[^,\s]*+[,\s]*+)++',
            "absolute paths, or an expression that yields them",
            "the starter refuses to mount a relative path, and the job does not start",
        ),
        daemon="STARTD",
    ),
    "docker-volume": _grammar(
        "/cvmfs:/cvmfs:ro",
        Demand(
            r"/[^:]*+|[^:]++:/[^:]*+(?::[\w,]++)?",
            "`/path`, `/source:/target` or `/source:/target:options`",
            "Docker refuses the volume, and the job does not start",
        ),
        daemon="STARTD",
    ),
    "cgroup": _grammar(
        "htcondor",
        Demand(
            r"(?!/sys/fs/cgroup).*",
            "a name below the root of the cgroups",
            "HTCondor puts `/sys/fs/cgroup` before it once more",
            sure=False,
        ),
    ),
    "memory-policy": _grammar(  # `invalid-value` judges the word, but not its case
        "hard",
        Demand(r"hard|custom|(?i:(?!(?:hard|custom)\Z).*)", "lower case", "no memory is limited"),
    ),
    "key-names": _grammar("POOL", _KEY_NAME),
    "endpoints": _grammar("cm.example.org:9618", _ENDPOINT, _PARAMETERS),
    "daemon-names": _grammar(
        "cm.example.org", evolve(_ENDPOINT, form=syntax.is_daemon_name), _PARAMETERS
    ),
    "host": _grammar(
        "gate.example.org",
        Demand(
            syntax.is_host,
            "one host's name or address, without a port",
            "the name does not resolve, so other hosts cannot call this one",
        ),
    ),
    "domain": _grammar(
        "example.org",
        Demand(
            r"\*|[^\s,*@/]+",
            "one domain, without a wildcard or an `@`",
            "HTCondor takes all of the text for the domain's name",
            sure=False,
        ),
    ),
    "interfaces": _grammar(
        "10.*",
        _INTERFACE,
        Demand(
            r"(?![0-9.*]++\s|[a-z]++[0-9][\w*]*+\s++[a-z0-9]).*",
            "commas between interfaces",
            _INTERFACE.consequence,
            r"[^,\s](?:[^,]*[^,\s])?",
            one_is_enough=True,
            since="24.2",
        ),
    ),
    "private-interface": _grammar(
        "10.*",
        evolve(_INTERFACE, consequence="it matches no interface, and is not used", sure=False),
    ),
    "socket-name": _grammar(
        "collector",
        Demand(r"[\w.-]+", "letters, digits, `.`, `-` and `_`", "the shared port refuses the name"),
    ),
    "url": _grammar(
        "https://example.org/path",
        Demand(r"[A-Za-z][\w+.-]*+://\S+", "one URL", "the request cannot be made", sure=False),
    ),
    "mail": _grammar(
        "root@example.org",
        Demand(
            r"[^@;]++(?:@[^@;]++)?",
            "mail addresses with commas between them",
            "the mail does not arrive",
            _WORDS,
            sure=False,
        ),
    ),
    "account": _grammar(
        "nobody",
        Demand(
            r"(?![0-9]++(?:[.:][0-9]++)?\Z)[^,:]+",
            "the name of one account",
            "HTCondor looks it up as a name, and cannot run anything under it",
            sure=False,
        ),
    ),
    "uid-and-gid": Grammar(
        "1000.1000",
        (Demand(r"[-+]?[0-9]++\.\s*+[-+]?[0-9].*", "`uid.gid`", "no daemon will start"),),
        rule="condor-ids-malformed",
    ),
    "account-ids": _grammar(
        "alice=1000,1000 bob=1001,1001,?",
        Demand(
            r"(?:[^=\s]*+=,*+[0-9]++,++[0-9]++(?:,++\?\S*+|(?:,++[0-9]++)*+,*+)(?:\s++|\Z))++",
            "`name=uid,gid`, and perhaps more groups, with blanks only between accounts",
            "no daemon will start",
        ),
    ),
    "arguments": _grammar("\"-a 'two words'\"", _ARGUMENTS),
    "preen-arguments": _grammar(
        "-m -r", evolve(_ARGUMENTS, consequence="the master dies when it is time to preen")
    ),
    "daemon-arguments": _grammar("-f", _DAEMON_ARGUMENTS, daemon=NAMESAKE),
    "daemon-switches": _grammar("-f", _DAEMON_ARGUMENTS, _SWITCH_VALUES, daemon=NAMESAKE),
    "known-switches": _grammar(
        "-f", _DAEMON_ARGUMENTS, _SWITCH_VALUES, _KNOWN_SWITCHES, daemon=NAMESAKE
    ),
    "daemon-list": _grammar(
        "MASTER, STARTD",
        Demand(
            r"[\w.]+",
            "names of daemons, with commas or blanks between them",
            "the master exits, as it has no program of this name",
            _WORDS,
        ),
    ),
    "environment": _grammar('"A=1 B=2"', _ENVIRONMENT, _ONE_VARIABLE),
    "daemon-environment": _grammar(
        '"A=1 B=2"', evolve(_ENVIRONMENT, consequence="the master exits"), _ONE_VARIABLE
    ),
    "regex": _grammar("Request.*", _REGEX),
    "file-regex": _grammar(
        ".*[.]bak$",
        evolve(
            _REGEX, consequence="a daemon dies when it lists a folder of config files or tokens"
        ),
    ),
    "owner-regex": _grammar(".*", evolve(_REGEX, consequence="the schedd exits"), daemon="SCHEDD"),
    "account-regex": _grammar(
        "slot[0-9]+", evolve(_REGEX, consequence="every job fails as it starts"), daemon="STARTD"
    ),
    "attributes": _grammar(
        "Machine, Cpus",
        Demand(
            r"[A-Za-z_][\w.]*+",
            "names of attributes",
            "no ad has an attribute of this name",
            _WORDS,
            sure=False,
        ),
    ),
    "keyword": _grammar(
        "SITE",
        Demand(r"[\w.]+", "one word that starts the names of hooks", "no hook is found under it"),
    ),
    "debug-flags": _grammar(
        "D_FULLDEBUG D_SECURITY:2",
        _words(_DEBUG_FLAGS, "debug flags", r"[^|,\s]+", "[-+]?(?:{})(?::[0-9]*)?"),
    ),
    "log-format": _grammar(
        "ISO_DATE, UTC",
        _words("XML JSON UTC ISO_DATE SUB_SECOND LEGACY", "format options", form="!?(?:{})"),
    ),
    "access-levels": _grammar(
        "READ, ADVERTISE_STARTD",
        _words(" ".join(["ALLOW", *CATALOG.table("LEVEL")]), "access levels"),
    ),
    "hibernation-method": _grammar(
        "/sys", _words("pm-utils /sys /proc", "`pm-utils`, `/sys` or `/proc`", None)
    ),
    "cpu-numbers": _grammar(
        "0, 1, 2",
        Demand("[0-9]+", "the number of each CPU", "a range stands for its first CPU", _WORDS),
        daemon="STARTD",
    ),
    "machine-resource": _grammar(
        "100",
        Demand(
            r"(?i)(?![0-9.]++\s*+[kmgt]i?b\Z).*",
            "a number without a unit, or names of devices",
            "the startd takes the text for names of devices, and counts those",
        ),
        daemon="STARTD",
    ),
    "gpu-discovery": _grammar(
        "-properties",
        Demand(
            r"(?i)(?!(?:true|1)\Z).*",
            "arguments for `condor_gpu_discovery`, or `false`",
            "the startd looks for no GPUs",
        ),
        daemon="STARTD",
    ),
    "horizons": _grammar(
        "1m:60 1h:3600",
        Demand(
            r"(?:[^:]*+:\s*+[-+]?[0-9]++(?:[,\s]++|\Z))++",
            "`name:seconds` for each span",
            "a daemon that reads it exits",
        ),
    ),
    "load-range": _grammar(
        "1.5 to 2",
        Demand(syntax.is_rising_range, "a number, or `low to high`", "the schedd exits"),
        daemon="SCHEDD",
    ),
    "rounding": _grammar(
        "25%",
        Demand(
            syntax.is_rounding,
            "a number of digits, or a percentage of at most 1000%",
            "the schedd stops when a job has the attribute",
        ),
        daemon="SCHEDD",
    ),
}

# Forms that take more than the text to judge, each with a rule that does.
JUDGED_BY_RULE = {
    "access-list": "allow-matches-nobody",
    "expression": "bad-expression",
    "lock-url": "ha-lock-unusable",
    "members": "listed-but-undefined",
    "slot-type": "bad-slot-type",
    "trust-domain": "trust-domain-is-list",
}


def grammar_of(option: Option) -> Grammar | None:
    return GRAMMARS.get(option.spec.grammar or "") if option.spec else None
