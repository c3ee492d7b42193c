"""The calls of `fatal`, `error` and `EXCEPT` in upstream's source that a config may reach."""

import hashlib
import re
from collections.abc import Iterator

from attrs import frozen

from tools.catalogs.upstream import Upstream

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT_OR_STRING = re.compile(rf"({_STRING}|'(?:[^'\\]|\\.)')|/\*.*?\*/|//[^\n]*", re.DOTALL)
# Both projects start a function, and close it, in the first column.
_FUNCTION = re.compile(
    r"^(?![\s#])[^\n;(){}]*?([\w:~]+)\s*\([^;{}]*\{.*?^\}", re.MULTILINE | re.DOTALL
)


@frozen
class Scope:
    """Where to look. An exit always counts, and a complaint only in code that reads the config."""

    paths: tuple[str, ...]
    exits: str
    complaints: str
    reads_config: str  # in the function's text
    parsers: str  # the files that do nothing else


SCOPES = {
    "slurm": Scope(
        paths=tuple(
            f"src/{folder}/*.c"
            for folder in ("common", "database", "interfaces", "plugins", "slurm[cd]*")
        ),
        exits=r"fatal",
        complaints=r"error|error_in_daemon",
        reads_config=r"(slurm|cgroup)_conf\.|slurmdbd_conf->|s_p_(get|parse)_|_extra_conf_path",
        parsers=(
            r"/(read_\w*conf\w*|parse_config|parse_value|node_conf|oci_config|spank|xcpuinfo"
            r"|licenses|power_save|gres|(switch|block|ring)_record)\.c$"
        ),
    ),
    "htcondor": Scope(
        paths=(
            *(
                f"src/condor_{folder}/*.cpp"
                for folder in (
                    *("master.V6", "collector.V6", "negotiator.V6", "schedd.V6", "startd.V6"),
                    *("io", "daemon_core.V6"),
                )
            ),
            *(
                f"src/condor_utils/{name}.cpp"
                for name in ("condor_config", "config", "MapFile", "condor_cron*", "xform_utils")
            ),
        ),
        exits=r"EXCEPT",
        complaints=(
            r'dprintf(?=\s*\([^,]*(?:D_ERROR|D_FAILURE|,\s*"[^\n]*(?i:error|invalid|ignoring)))'
        ),
        reads_config=r"\bparam(_\w+)?\s*\(",
        parsers=r"/(condor_config|config|MapFile|slot_builder|GroupEntry|condor_cron_\w*param\w*)\.cpp$",
    ),
}


@frozen
class Call:
    file: str
    function: str
    line: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.file.removeprefix('src/')}:{self.function}"

    @property
    def key(self) -> str:
        """Names the call without quoting it, and outlives a change of its line."""
        words = "".join(each[1:-1] for each in re.findall(_STRING, self.text)) or self.text
        return f"{self.place}:{hashlib.sha256(words.encode()).hexdigest()[:4]}"


def calls_in(upstream: Upstream, scope: Scope) -> Iterator[Call]:
    for file in upstream.files_with("fatal|error|EXCEPT|dprintf", *scope.paths):
        yield from calls_in_text(file, upstream.read(file), scope)


def calls_in_text(file: str, text: str, scope: Scope) -> Iterator[Call]:
    text = _COMMENT_OR_STRING.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    for function in _FUNCTION.finditer(text):
        reads = re.search(scope.parsers, file) or re.search(scope.reads_config, function[0])
        names = f"{scope.exits}|{scope.complaints}" if reads else scope.exits
        call = re.compile(rf'(?<![\w.>])(?:{names})\s*\((?:{_STRING}|[^;"])*;')
        for found in call.finditer(text, function.start(), function.end()):
            line = text.count("\n", 0, found.start()) + 1
            yield Call(file, function[1], line, " ".join(found[0].split()))
