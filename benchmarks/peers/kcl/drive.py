import json
from pathlib import Path

import kcl_lib.api as api

result = api.API().exec_program(
    api.ExecProgramArgs(k_filename_list=["site.k", "main.k"], disable_yaml_result=True)
)
if result.err_message:
    raise SystemExit(result.err_message)
for name, text in json.loads(result.json_result)["files"].items():
    Path("out", name + (".conf" if name == "slurm" else ".condor")).write_text(text)
