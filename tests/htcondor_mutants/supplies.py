"""Tells a refusal for what the test host lacks from one for what the config says.

The host is given what the changed value names, in each way that it could be meant. If the daemons
then run, the files could not have shown the fault.
"""

import re
import shlex


def _as_path(path, before):
    path = shlex.quote(path)
    parent = f'install -d -o condor "$(dirname {path})"'
    yield f"install -d -o condor {path}"
    yield f'[ -d "$(dirname {path})" ] || {parent}; install -o condor /dev/null {path}'
    if before.startswith("/"):
        yield f"{parent}; ln -s {shlex.quote(before)} {path}"


def _as_name(word):
    octets = word.removesuffix("*").removesuffix(".").split(".")
    if all(map(str.isdigit, octets)) and (len(octets) == 4 or word.endswith("*")):
        yield f"ip address add {'.'.join([*octets, '1', '1', '1'][:4])} dev lo"
    elif re.fullmatch(r"[\w.-]+", word):
        yield f"ip address add 10.78.0.1 dev lo label {word}"
        yield f'sed "/^10.77.0.1 /s/$/ {word}/" /etc/hosts >/run/hosts; cat /run/hosts >/etc/hosts'
        yield f"useradd -- {word}"


def supplies(option, before, after):
    """Shell scripts for an option whose expanded value was `before`, and is `after`."""
    path = after.removeprefix("file:")
    if option == "MEMORY" and after in ("", "0"):  # the startd measures it; pretend there is enough
        yield f"echo MEMORY = {before} >/etc/condor/condor_config.local"
    elif path.startswith("/"):
        yield from _as_path(path, before.removeprefix("file:"))
    else:
        for word in sorted(set(re.split(r"[,:\s]+", after)) - set(re.split(r"[,:\s]+", before))):
            yield from _as_name(word)
