"""The programs and files that HTCondor's configuration names, and who runs or reads each."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from attrs import evolve, frozen

from hacfg.htcondor.config import Config, Value, split
from hacfg.htcondor.read import Directive, statements_of
from hacfg.htcondor.services import CONDOR
from hacfg.native.references import Reference, RunAs, Use

_ROOT, _CONDOR, _USER = RunAs.ROOT, RunAs.SERVICE, RunAs.USER
_CHILDREN = {"STARTER": "STARTD", "SHADOW": "SCHEDD"}  # and the daemons that start them
_runs, _calls = partial(Use, runs=True), partial(Use, runs=True, tries_shell=True)
# Another method of authentication may take over where one lacks its file.
_may_read = partial(Use, required=False)


@frozen
class _Row:
    pattern: str  # of the option's name
    use: Use
    listed_in: str = ""  # an option that must list the pattern's group, for this to count


_SERVER_CREDENTIALS = (
    r"CERTIFICATE_MAPFILE|KERBEROS_(?:MAP_FILE|SERVER_KEYTAB)|AUTH_SSL_SERVER_(?:CA|CERT|KEY)FILE"
)
_ROWS = (
    _Row(r"STARTD_CRON_(\w+)_EXECUTABLE", _runs("STARTD", _CONDOR), "STARTD_CRON_JOBLIST"),
    _Row(r"SCHEDD_CRON_(\w+)_EXECUTABLE", _runs("SCHEDD", _CONDOR), "SCHEDD_CRON_JOBLIST"),
    _Row(r"BENCHMARKS_(\w+)_EXECUTABLE", _runs("STARTD", _CONDOR), "BENCHMARKS_JOBLIST"),
    _Row(r"\w+_HOOK_(?:FETCH_WORK|REPLY_FETCH|EVICT_CLAIM)", _runs("STARTD", _CONDOR)),
    _Row(r"\w+_HOOK_PREPARE_JOB(?:_BEFORE_TRANSFER)?", _runs("STARTER", _USER)),
    _Row(r"\w+_HOOK_(?:UPDATE_JOB_INFO|JOB_EXIT)", _runs("STARTER", _USER)),
    _Row(r"\w+_HOOK_SHADOW_PREPARE_JOB", _runs("SHADOW", _USER)),
    _Row(r"\w+_HOOK_(?:TRANSLATE_JOB|JOB_FINALIZE|JOB_CLEANUP)", _runs("JOB_ROUTER", _USER)),
    _Row(r"USER_JOB_WRAPPER", _runs("STARTER", _USER)),
    _Row(r"MASTER_SHUTDOWN_(?!LOG$)\w+|DEFAULT_MASTER_SHUTDOWN_SCRIPT", _runs("MASTER", _ROOT)),
    _Row(r"LINUX_KERNEL_TUNING_SCRIPT", _runs("MASTER", _ROOT)),
    _Row(r"FILETRANSFER_PLUGINS|JAVA|SINGULARITY", _calls("STARTER", _USER)),
    _Row(r"SSH_TO_JOB_(?:SSHD|SSH_KEYGEN)", _calls("STARTER", _USER)),
    _Row(r"DOCKER|MACHINE_RESOURCE_INVENTORY_\w+", _calls("STARTD", _CONDOR)),
    _Row(r"HIBERNATION_PLUGIN|LIBVIRT_XML_SCRIPT|STARTD_REBOOT_COMMAND", _calls("STARTD", _ROOT)),
    _Row(r"SEC_CREDENTIAL_(?:PRODUCER|STORER)", _calls("SCHEDD", _USER)),
    _Row(
        r"SEC_SCITOKENS_PLUGIN_(\w+)_COMMAND",
        _calls("SCHEDD", _CONDOR),
        "SEC_SCITOKENS_PLUGIN_NAMES",
    ),
    _Row(r"JOB_ROUTER_ENTRIES_CMD", _calls("JOB_ROUTER", _CONDOR)),
    _Row(r"ROOSTER_WAKEUP_CMD", _calls("ROOSTER", _CONDOR)),
    _Row(r"MAIL|SENDMAIL", _calls("MASTER", _CONDOR)),
    *(
        _Row(r"CLASSAD_USER_MAPFILE_(\w+)", Use(by, _ROOT), f"{by}_CLASSAD_USER_MAP_NAMES")
        for by in ("COLLECTOR", "NEGOTIATOR", "SCHEDD", "STARTD")
    ),
    _Row(r"(?:CHECKPOINT_DESTINATION|PROTECTED_URL_TRANSFER)_MAPFILE", Use("SCHEDD", _ROOT)),
    _Row(r"DAGMAN_(?:CONFIG|INSERT_SUB)_FILE|INTERACTIVE_SUBMIT_FILE", Use("SCHEDD", _USER)),
    _Row(r"JOB_ROUTER_ENTRIES_FILE", Use("JOB_ROUTER", _ROOT)),
    _Row(r"SSH_TO_JOB_SSHD_CONFIG_TEMPLATE", Use("STARTER", _USER)),
    _Row(_SERVER_CREDENTIALS, _may_read("COLLECTOR", _ROOT)),
    _Row(_SERVER_CREDENTIALS, _may_read("SCHEDD", _ROOT)),
    _Row(r"AUTH_SSL_CLIENT_CAFILE", _may_read("MASTER", _ROOT)),
)
_PATH = re.compile(r'"([^"]+)"|([^\s,|"]+)')


def references(config: Config) -> Iterator[Reference]:
    """Those that matter to these hosts: a site often sets an option for all of them."""
    yield from _config_files(config)
    daemons = config.daemons if _has_daemons(config) else ()
    names = dict.fromkeys(each.key.rpartition(".")[2] for each in config.in_effect if each.given)
    for name in names:
        if name in daemons:  # the program of a daemon
            yield from _in_value(config.get(name, "MASTER"), _runs("MASTER", _ROOT))
        for row, member in _rows_for(name):
            use = _of_hook(config, name, row.use) if "_HOOK_" in name else row.use
            is_listed = not row.listed_in or member in _items(config, row.listed_in, use.by)
            if _CHILDREN.get(use.by, use.by) in daemons and is_listed:
                yield from _in_value(config.get(name, use.by), use)


@lru_cache(maxsize=4096)
def _rows_for(name: str) -> list[tuple[_Row, str]]:
    matches = ((row, re.fullmatch(row.pattern, name)) for row in _ROWS)
    return [(row, "".join(found.groups())) for row, found in matches if found]


def _has_daemons(config: Config) -> bool:
    return config.image.services is None or CONDOR.name in config.image.services


def _items(config: Config, name: str, subsystem: str) -> tuple[str, ...]:
    value = config.get(name, subsystem)
    return split(value.text.upper()) if value else ()


def _of_hook(config: Config, name: str, use: Use) -> Use:
    """A keyword that no option of the host chooses is run only for a job that asks for it."""
    keyword = name.partition("_HOOK_")[0]
    if keyword in _items(config, "JOB_ROUTER_HOOK_KEYWORD", "JOB_ROUTER"):
        return evolve(use, by="JOB_ROUTER")
    choices = (each.key for each in config.in_effect if each.key.endswith("_HOOK_KEYWORD"))
    return evolve(use, required=any(keyword in _items(config, it, use.by) for it in choices))


def _in_value(value: Value | None, use: Use) -> Iterator[Reference]:
    """The first word of a command line, or each item of a list."""
    if not value:
        return
    name = value.name.upper().rpartition(".")[2]
    words = [quoted or bare for quoted, bare in _PATH.findall(value.text)]
    is_list = name == "FILETRANSFER_PLUGINS" or not use.runs
    use = evolve(use, required=use.required and (value.certain or "$(" in value.text))
    for path in dict.fromkeys([value.text, *(words if is_list else words[:1])]):
        yield Reference(value.name, path, use, value.span)


def _config_files(config: Config) -> Iterator[Reference]:
    """Whatever reads the config reads these, or runs them for their output."""
    has_users = config.runs("SCHEDD") or not _has_daemons(config)
    reads = Use("HTCondor", _USER if has_users else _ROOT, tries_shell=True)
    if (local := config.get("LOCAL_CONFIG_FILE")) and local.given:
        yield from _in_value(local, evolve(reads, runs=local.text.endswith("|")))
    for source in config.sources:
        is_conditional = re.search(r"(?im)^\s*if\s", source.text)
        for line in statements_of(source):
            if isinstance(line, Directive) and line.keyword.text.lower() == "include":
                form, text = line.qualifier.lower(), _expanded(config, line.argument.text)
                runs = "command" in form or text.endswith("|")
                path = text.rstrip("| ").partition(" ")[0] if runs else text
                # A config that is whole has read every file that it came to.
                was_skipped = config.whole and not config.image.files.read(path)
                if "ifexist" not in form and not was_skipped:
                    use = evolve(reads, runs=runs, required=not is_conditional)
                    yield Reference("include", path, use, line.argument.span)


def _expanded(config: Config, text: str) -> str:
    def value_of(macro: re.Match[str]) -> str:
        value = config.get(macro[1])
        return value.text if value else macro[0]

    return re.sub(r"\$\(([\w.]+)\)", value_of, text).strip()
