"""What HTCondor demands of the text of a value, for each `grammar` of the catalog."""

from attrs import evolve, frozen

from hacfg.htcondor import demands
from hacfg.htcondor import value_syntax as syntax
from hacfg.htcondor.demands import WORDS, Demand
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.usage import Option

NAMESAKE = "the daemon that the option is named after"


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


GRAMMARS = {
    "path": _grammar("/srv/condor/data", demands.ABSOLUTE, demands.ONE_PATH),
    "path-or-auto": _grammar(
        "/run/condor", evolve(demands.ABSOLUTE, form=rf"auto|{demands.ROOT}.*"), demands.ONE_PATH
    ),
    "paths": _grammar("/srv/a, /srv/b", evolve(demands.ABSOLUTE, items=r"[^,\s][^,]*")),
    "log": _grammar(
        "/var/log/condor/ExtraLog",
        demands.NO_RELATIVE_FOLDER,
        evolve(demands.ABSOLUTE, form=rf"SYSLOG|NUL|OUTDBGSTR|[12]>|{demands.ROOT}.*"),
        demands.ONE_PATH,
    ),
    "state-folder": _grammar(
        "/srv/condor/data", demands.NO_RELATIVE_FOLDER, demands.ABSOLUTE, demands.ONE_PATH
    ),
    "base-folder": _grammar(
        "/var/lib/condor",
        evolve(
            demands.ABSOLUTE,
            consequence="the daemons change their working folder, and then do not find it",
            sure=True,
        ),
        demands.ONE_PATH,
    ),
    "program": _grammar("/usr/bin/true", demands.NOT_SEARCHED, demands.NO_ARGUMENTS),
    "daemon-program": _grammar(
        "/usr/sbin/daemon", demands.NOT_SEARCHED, demands.NO_ARGUMENTS, daemon=NAMESAKE
    ),
    "searched-program": _grammar("/usr/bin/true", demands.NO_ARGUMENTS),
    "docker": _grammar(
        "/usr/bin/docker",
        evolve(demands.NO_ARGUMENTS, form=rf"(?:sudo\s++)?+{demands.NO_ARGUMENTS.form}"),
        evolve(demands.NOT_SEARCHED, form=rf"(?:sudo\s++)?+{demands.ROOT}.*", sure=False),
        daemon="STARTD",
    ),
    "one-argument": _grammar(
        "-v",
        Demand(r"\S+", "one argument", "the program gets all of the text as one, and refuses it"),
        daemon="STARTD",
    ),
    "volume-name": _grammar(
        "condor_vg",
        Demand(r"[\w+.-]+", "a name of LVM's, without a path", "it is not found", sure=False),
    ),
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
    "key-names": _grammar("POOL", demands.KEY_NAME),
    "endpoints": _grammar(
        "cm.example.org:9618", demands.ENDPOINT, demands.SOCKET_NAME, demands.PARAMETERS
    ),
    "daemon-names": _grammar(
        "cm.example.org",
        evolve(demands.ENDPOINT, form=syntax.is_daemon_name),
        demands.SOCKET_NAME,
        demands.PARAMETERS,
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
        demands.INTERFACE,
        Demand(
            r"(?![0-9.*]++\s|[a-z]++[0-9][\w*]*+\s++[a-z0-9]).*",
            "commas between interfaces",
            demands.INTERFACE.consequence,
            r"[^,\s](?:[^,]*[^,\s])?",
            one_is_enough=True,
            since="24.2",
        ),
    ),
    "private-interface": _grammar(
        "10.*",
        evolve(
            demands.INTERFACE, consequence="it matches no interface, and is not used", sure=False
        ),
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
            WORDS,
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
    "users": _grammar(
        "root, alice@example.org",
        Demand(r"[^;/]+", "`user` or `user@domain`", "it matches nobody", WORDS, sure=False),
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
    "arguments": _grammar("\"-a 'two words'\"", demands.ARGUMENTS),
    "preen-arguments": _grammar(
        "-m -r", evolve(demands.ARGUMENTS, consequence="the master dies when it is time to preen")
    ),
    "daemon-arguments": _grammar("-f", demands.DAEMON_ARGUMENTS, daemon=NAMESAKE),
    "daemon-switches": _grammar(
        "-f", demands.DAEMON_ARGUMENTS, demands.SWITCH_VALUES, demands.SHORT_SOCKET, daemon=NAMESAKE
    ),
    "known-switches": _grammar(
        "-f",
        demands.DAEMON_ARGUMENTS,
        demands.SWITCH_VALUES,
        demands.KNOWN_SWITCHES,
        demands.SHORT_SOCKET,
        daemon=NAMESAKE,
    ),
    "daemon-list": _grammar(
        "MASTER, STARTD",
        Demand(
            r"[\w.]+",
            "names of daemons, with commas or blanks between them",
            "the master exits, as it has no program of this name",
            WORDS,
        ),
    ),
    "environment": _grammar('"A=1 B=2"', demands.ENVIRONMENT, demands.ONE_VARIABLE),
    "daemon-environment": _grammar(
        '"A=1 B=2"',
        evolve(demands.ENVIRONMENT, consequence="the master exits"),
        demands.ONE_VARIABLE,
    ),
    "regex": _grammar("Request.*", demands.REGEX),
    "file-regex": _grammar(
        ".*[.]bak$",
        evolve(
            demands.REGEX,
            consequence="a daemon dies when it lists a folder of config files or tokens",
        ),
    ),
    "owner-regex": _grammar(
        ".*", evolve(demands.REGEX, consequence="the schedd exits"), daemon="SCHEDD"
    ),
    "account-regex": _grammar(
        "slot[0-9]+",
        evolve(demands.REGEX, consequence="every job fails as it starts"),
        daemon="STARTD",
    ),
    "attributes": _grammar(
        "Machine, Cpus",
        Demand(
            r"[A-Za-z_][\w.]*+",
            "names of attributes",
            "no ad has an attribute of this name",
            WORDS,
            sure=False,
        ),
    ),
    "ad-lines": _grammar(
        "LongJob = true",
        demands.AD_LINE,
        evolve(
            demands.AD_LINE,
            form=syntax.assigns_expression,
            consequence="the schedd reads only a part of the line, or drops it and all after it",
            sure=False,
        ),
        daemon="SCHEDD",
    ),
    "ad-types": _grammar(
        "Machine, Scheduler, DaemonMaster, Submitter",
        Demand(
            r"(?i)(?!(?:schedd|master|submittor)\Z)\w+",
            "the `MyType` of each kind of ad",
            "no such ad is forwarded",
            WORDS,
            sure=False,
        ),
    ),
    "variable-names": _grammar(
        "OMP_NUM_THREADS, MKL_NUM_THREADS",
        Demand(r"[^=;]+", "names of variables", "the variable is not set", WORDS, sure=False),
    ),
    "statistics": _grammar(
        "DEFAULT:1 SCHEDD:2",
        Demand(
            r"(?i)\w++(?::(?:NONE|[0-3!DRZL]*+))?",
            "`category` or `category:level`, with a level from 0 to 3",
            "HTCondor ignores what it cannot read",
            WORDS,
            sure=False,
        ),
    ),
    "metrics": _grammar(
        "SUM:GPUs, PEAK:GPUsMemory",
        Demand(
            r"(?i)(?:SUM|PEAK)[^:]*+:.+",
            "`SUM:name` or `PEAK:name`",
            "the startd ignores it",
            WORDS,
            sure=False,
        ),
    ),
    "slot-numbers": _grammar(
        "1, 2",
        Demand(
            "[0-9]+",
            "the number of each slot",
            "a range stands for its first slot, and a word for all slots",
            WORDS,
            sure=False,
        ),
    ),
    "keyword": _grammar(
        "SITE",
        Demand(r"[\w.]+", "one word that starts the names of hooks", "no hook is found under it"),
    ),
    "debug-flags": _grammar(
        "D_FULLDEBUG D_SECURITY:2",
        demands.one_of(demands.DEBUG_FLAGS, "debug flags", r"[^|,\s]+", "[-+]?(?:{})(?::[0-9]*)?"),
    ),
    "log-format": _grammar(
        "ISO_DATE, UTC",
        demands.one_of(
            "XML JSON UTC ISO_DATE SUB_SECOND LEGACY", "format options", form="!?(?:{})"
        ),
    ),
    "access-levels": _grammar(
        "READ, ADVERTISE_STARTD",
        demands.one_of(" ".join(["ALLOW", *CATALOG.table("LEVEL")]), "access levels"),
    ),
    "hibernation-method": _grammar(
        "/sys", demands.one_of("pm-utils /sys /proc", "`pm-utils`, `/sys` or `/proc`", None)
    ),
    "job-switch": _grammar(
        "true",
        Demand(
            r'(?i)(?!(?:yes|no|on|off|[tfyn]|"[^"]*+")\Z).*',
            "`true`, `false`, or an expression that yields one of them",
            "the startd dies when it starts a job",
        ),
        daemon="STARTD",
    ),
    "cpu-numbers": _grammar(
        "0, 1, 2",
        Demand("[0-9]+", "the number of each CPU", "a range stands for its first CPU", WORDS),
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
