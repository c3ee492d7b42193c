"""A check is one call of a function in `sh/`."""

from typing import TypeAlias

Check: TypeAlias = tuple[str, ...]  # the function and its arguments

FAIL, WARN = "fail", "warn"  # for a check's LEVEL
ANYBODY = "anybody"  # in place of an account: every ordinary user

# The groups of `--skip` and their functions, in the order in which they run.
GROUPS = {
    "host": ("host_name", "subnet", "host_address", "interface", "route_to"),
    "dns": ("own_name", "peer", "caller_name"),
    "software": ("system", "version", "slurm_plugin", "named_program", "starts_at_boot"),
    "accounts": ("account",),
    "storage": ("mounted", "served"),
    "files": (
        *("installed", "directory", "leftover", "unit", "absent"),
        *("munge_folder", "munge_log", "condor_files", "named_file", "named_folder"),
    ),
    "secrets": (
        *("munge_key", "slurm_key", "state_key", "database_password"),
        *("pool_key", "token", "private"),
    ),
    "config": (
        *("slurm_conf", "slurmdbd_conf", "in_database", "condor_config"),
        *("munge_options", "lua_script", "unit_file"),
    ),
    "hardware": ("memory", "cpus", "devices", "gpus", "cgroups", "gather_plugin"),
    "clock": ("clock",),
    "ports": ("port",),
}


def fail_if(breaks: object) -> str:
    return FAIL if breaks else WARN


def is_plain_path(text: str) -> bool:
    """Whether an option's value is one absolute path, with no pattern for its daemon to expand."""
    return text.startswith("/") and text.isprintable() and not set(text) & set("%*?[")
