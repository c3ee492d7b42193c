"""What a loose file is, and so where on a host it would be."""

import re
from collections import Counter
from pathlib import Path

from hacfg.diagnostics.limits import FILE_BYTES
from hacfg.htcondor.names import CATALOG as HTCONDOR
from hacfg.native.image import CONDOR_DIR, SLURM_DIR
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG as SLURM
from hacfg.syntax.files import decode

CONDOR_DROP_INS = f"{CONDOR_DIR}/config.d"
# The files that a daemon opens by itself, by their names.
WELL_KNOWN = {
    **{name: f"{SLURM_DIR}/{name}" for name in TABLES},
    **{name: f"{CONDOR_DIR}/{name}" for name in ("condor_config", "condor_config.local")},
    "munge": "/etc/default/munge",
}
_NOT_CONFIG = (".hac", ".md", ".rst", ".toml", ".sh", ".py", ".pl", ".lua", ".yml", ".yaml", ".key")
_KEY = re.compile(r"^[ \t]*(use[ \t]+\w++[ \t]*:|[\w.]++(?=[ \t]*@?=))", re.MULTILINE)
_SAMPLE = 256 * 1024


def host_path_of(file: Path, *, named_explicitly: bool = False) -> str | None:
    """By name, or else by the keys in it. If named explicitly, any keys pass for HTCondor's."""
    if file.name in WELL_KNOWN:
        return WELL_KNOWN[file.name]
    if file.suffix in _NOT_CONFIG:
        return None
    try:
        with file.open("rb") as stream:
            source = decode("", stream.read(FILE_BYTES))  # whole, or a character may be cut
    except OSError:
        return None
    text = source.text[:_SAMPLE]
    if source.unreadable():  # its keys still show whether it is config, which gets a finding
        text = source.data[:_SAMPLE].replace(b"\0", b"").decode("latin-1")
    keys = _KEY.findall(text)
    if re.search(r"^(OPTIONS|DAEMON_ARGS)=", text, re.MULTILINE) and "munge" in file.name:
        return WELL_KNOWN["munge"]
    drop_in, votes = f"{CONDOR_DROP_INS}/{file.name}", Counter[str]()
    for key in keys:
        homes = [name for name, table in TABLES.items() if key in SLURM.table(table)]
        votes.update(WELL_KNOWN[name] for name in homes)
        looks_like_htcondor = key.startswith("use") or key.isupper()
        if not homes and (looks_like_htcondor or key in HTCONDOR.table("options")):
            votes[drop_in] += 1
    for name in TABLES:  # gres.conf.j2 has NodeName lines, and is no slurm.conf
        if name in file.name and WELL_KNOWN[name] in votes:
            return WELL_KNOWN[name]
    if "\0" in text or not (votes or (named_explicitly and keys)):
        return None
    return votes.most_common(1)[0][0] if votes else drop_in
