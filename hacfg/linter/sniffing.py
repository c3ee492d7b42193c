"""What a loose file is, and so where on a host it would be."""

import re
from collections import Counter
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import closest
from hacfg.diagnostics.limits import FILE_BYTES
from hacfg.htcondor.names import CATALOG as HTCONDOR
from hacfg.native.image import CONDOR_DIR, SLURM_DIR
from hacfg.slurm.services import PLUGIN_FILES, PLUGSTACK_CONF, TABLES
from hacfg.slurm.tables import CATALOG as SLURM
from hacfg.syntax.files import decode

CONDOR_DROP_INS = f"{CONDOR_DIR}/config.d"
# The files that a daemon opens by itself, by their names.
WELL_KNOWN = {
    **{name: f"{SLURM_DIR}/{name}" for name in (*TABLES, *PLUGIN_FILES)},
    **{name: f"{CONDOR_DIR}/{name}" for name in ("condor_config", "condor_config.local")},
    "munge": "/etc/default/munge",
}
_NOT_CONFIG = (".hac", ".md", ".rst", ".toml", ".sh", ".py", ".pl", ".lua", ".yml", ".yaml", ".key")
# Files that have `KEY=value` lines too, by their name or by a line that gives them away.
_OTHER_NAMES = {
    "an HTCondor submit file": r"\.(?:sub|submit|jdl)$",
    "a DAGMan file": r"\.dag$",
    "a systemd unit": r"\.(?:service|socket|timer|mount|target)$",
    "a config file of MySQL or OpenSSL": r"\.cnf$",
    "a file of environment variables": r"\.env$",
    "a config file of NHC": r"^nhc.*\.conf",
    "one of Slurm's that hacfg does not read": r"^(?:knl_\w+|ext_sensors|nonstop|nss_slurm)\.conf",
}
_OTHER_LINES = {
    "a script": r"\A#!",
    "an HTCondor submit file": r"(?i:queue)(?:[ \t]++[^=\s].*)?[ \t\r]*$",
    "a DAGMan file": r"JOB[ \t]++\S++[ \t]++[^=\s]",
    "a systemd unit": r"\[(?:Unit|Service|Install)\]",
    "a config file of NHC": r"\S++[ \t]*+\|\|[ \t]*+(?:check_|export )",
    "a file of environment variables": r"export[ \t]++\w++=",
    "an INI file": r"\[[A-Za-z][\w .:-]*+\][ \t\r]*$",
    "a map file": r"(?:SSL|GSI|KERBEROS|SCITOKENS|IDTOKENS|TOKEN|FS|CLAIMTOBE|\*)[ \t]++[^=\s]",
}
_KEY = re.compile(r"^[ \t]*+([\w.]++)[ \t]*+@?=(.*)", re.MULTILINE)
_FURTHER_KEY = re.compile(r"(?<=[ \t])\w++(?==)")
# What only HTCondor writes: a metaknob, a directive, a macro, or an upper-case key set apart.
_HTCONDOR_LINE = re.compile(
    r"^[ \t]*+(?:(?i:use[ \t]++\w++|@?include(?:[ \t]++\w++)*+)[ \t]*+:"
    r"|[A-Z][A-Z0-9_.]*+[ \t]++@?=|[\w.]++[ \t]*+=.{0,200}?\$\([A-Z_]++\))",
    re.MULTILINE,
)
_SPANK_LINE = re.compile(r"^(?:required|optional)[ \t]++\S+\.so\b", re.MULTILINE)
_SAMPLE = 256 * 1024


@frozen
class Other:
    """A file that hacfg does not read."""

    what: str | None = None
    has_settings: bool = False

    @property
    def reason(self) -> str:
        return f"it looks like {self.what}" if self.what else "hacfg cannot tell what it is"


def kind_of(file: Path) -> str | Other:
    """Its path on a host: by its name, or else by what is in it."""
    if file.name in WELL_KNOWN:
        return WELL_KNOWN[file.name]
    if file.stem in PLUGIN_FILES and file.stem not in TABLES:  # as topology.yaml.j2 is
        return WELL_KNOWN[file.stem]
    if file.suffix in _NOT_CONFIG:
        return Other(f"a {file.suffix} file of another kind")
    text = _sample(file)
    if re.search(r"^(OPTIONS|DAEMON_ARGS)=", text, re.MULTILINE) and "munge" in file.name:
        return WELL_KNOWN["munge"]
    lines = _KEY.findall(re.sub(r"\\\r?\n", " ", text))
    if what := next((it for it, name in _OTHER_NAMES.items() if re.search(name, file.name)), None):
        return Other(what, bool(lines))
    if _SPANK_LINE.search(text):
        return WELL_KNOWN[PLUGSTACK_CONF]
    slurm, own = _slurm_votes(lines), Counter(key for key, _ in lines)
    for name in TABLES:  # gres.conf.j2 has NodeName lines, and is no slurm.conf
        if (name in file.name and slurm[name]) or (lines and file.name.startswith(f"{name}.")):
            return WELL_KNOWN[name]
    of_slurm = sum(count for key, count in own.items() if _homes(key))
    of_htcondor = sum(count for key, count in own.items() if _is_htcondors(key))
    signs = (it for it, line in _OTHER_LINES.items() if re.search(rf"(?m)^[ \t]*+(?:{line})", text))
    if 2 * max(of_slurm, of_htcondor) <= len(lines) and (what := next(signs, None)):
        return Other(what, bool(lines))
    if of_slurm > of_htcondor and 2 * of_slurm >= len(lines):
        return WELL_KNOWN[slurm.most_common(1)[0][0]]
    if _may_be_htcondors(file, text, list(own)) or (lines and 3 * of_htcondor >= len(lines)):
        return f"{CONDOR_DROP_INS}/{file.name}"
    return Other(has_settings=bool(lines))


def _sample(file: Path) -> str:
    """Empty for a binary file."""
    try:
        with file.open("rb") as stream:
            source = decode("", stream.read(FILE_BYTES))  # whole, or a character may be cut
    except OSError:
        return ""
    if source.unreadable():  # its keys still show whether it is config, which gets a finding
        return source.data[:_SAMPLE].replace(b"\0", b"").decode("latin-1")
    return source.text[:_SAMPLE]


def _homes(key: str) -> list[str]:
    return [name for name, table in TABLES.items() if key in SLURM.table(table)]


def _slurm_votes(lines: list[tuple[str, str]]) -> Counter[str]:
    """Several files have NodeName lines, which the keys on them tell apart."""
    votes = Counter[str]()
    for key, rest in lines:
        for name in _homes(key):
            spec = SLURM.table(TABLES[name])[key]
            inner = SLURM.table(spec.values) if spec.values and spec.type == "record" else ()
            votes[name] += 1 + sum(each in inner for each in _FURTHER_KEY.findall(rest))
    return votes


def _is_htcondors(key: str) -> bool:
    """In lower case a word such as `log` or `start` is as likely another program's."""
    name = key.rpartition(".")[2]
    return name in HTCONDOR.table("options") and (name.isupper() or "_" in name) and not _homes(key)


def _may_be_htcondors(file: Path, text: str, keys: list[str]) -> bool:
    is_in_place = file.resolve().parent.name == "config.d" or "condor" in file.name.lower()
    if _HTCONDOR_LINE.search(text) or (keys and is_in_place):
        return True
    return any(key.isupper() and closest(key, HTCONDOR.table("options")) for key in keys[:3])
