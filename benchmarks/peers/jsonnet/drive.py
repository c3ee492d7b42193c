import json
from pathlib import Path

import _jsonnet

for name, text in json.loads(_jsonnet.evaluate_file("main.jsonnet")).items():
    Path("out", name).write_text(text)
