"""The scripts of Slurm's Lua plugins. hacfg runs none, and only looks for names in them."""

import re

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import closest, in_words
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, error, slurm_host_rule
from hacfg.rules.reporting import REFUSED
from hacfg.slurm.config import Config
from hacfg.slurm.references import PLUGINS, is_loaded

_STAGES = "job_process pools job_teardown setup data_in real_size paths pre_run post_run data_out"
# The functions that every release calls.
_FUNCTIONS = {
    "burst_buffer.lua": [f"slurm_bb_{each}" for each in (*_STAGES.split(), "get_status")],
    "cli_filter.lua": ["slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_cli_post_submit"],
    "job_submit.lua": ["slurm_job_submit", "slurm_job_modify"],
    "jobcomp.lua": ["slurm_jobcomp_log_record"],
}
# A string, so that no comment starts within it; a long comment; a comment; a name.
_TOKEN = re.compile(
    r""" "(?:\\.|[^"\n])*+"? | '(?:\\.|[^'\n])*+'?
    | --\[(?P<level>=*+)\[ (?s:.*?) (?:\](?P=level)\]|\Z) | --.* | (?P<name>\w++) """,
    re.VERBOSE,
)
_LOADS_MORE = {"require", "dofile", "loadfile", "load", "loadstring", "_G", "_ENV"}


@slurm_host_rule
def lua_function_missing(config: Config, group: HostGroup) -> Findings:
    """The script of a Lua plugin defines functions, but not all that the plugin calls.

    Each has to be there, even if it only returns `slurm.SUCCESS`. A script that loads other code
    gets no finding.

    Bad:

        ==> slurm.conf
        JobSubmitPlugins=lua
        ==> /etc/slurm/job_submit.lua
        function slurm_job_submit(job, partitions, uid) return slurm.SUCCESS end

    Good:

        ==> slurm.conf
        JobSubmitPlugins=lua
        ==> /etc/slurm/job_submit.lua
        function slurm_job_submit(job, partitions, uid) return slurm.SUCCESS end
        function slurm_job_modify(job, old, partitions, uid) return slurm.SUCCESS end
    """
    for row in (each for each in PLUGINS if each.name in _FUNCTIONS and is_loaded(config, each)):
        if not (source := group.image.files.read(f"{SLURM_DIR}/{row.name}")):
            continue
        names = {it["name"]: it for it in reversed([*_TOKEN.finditer(source.text)]) if it["name"]}
        lacking = [each for each in _FUNCTIONS[row.name] if each not in names]
        if lacking and "function" in names and _LOADS_MORE.isdisjoint(names):
            near = closest(lacking[0], names.keys() - _FUNCTIONS[row.name])
            yield error(
                f"{row.name} does not define {in_words(f'`{each}`' for each in lacking)}",
                source.span(*names[near or "function"].span()),
                consequence=REFUSED if row.uses[0].by == "slurmctld" else "every submission fails",
                help=f"rename `{near}`" if near else "add each, with `return slurm.SUCCESS`",
                option=row.option,
            )
