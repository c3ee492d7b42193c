"""Fuzzes one target with atheris: `python -m tests.fuzz TARGET FOLDER [libFuzzer's flags]`.

The run goes on after a finding. FOLDER keeps the corpus, and in `findings/` the shortest input
for each place that raised or was slow, beside its traceback.
"""

import signal
import sys
import traceback
from functools import partial
from pathlib import Path

import atheris

_FLAGS = ["-max_total_time=600", "-timeout=120", "-rss_limit_mb=2048", "-print_final_stats=1"]
_PATIENCE = 5  # seconds of processor time, so that a busy machine raises no alarm


def _give_up(*_):
    raise TimeoutError


def _attempt(target, findings, data):
    signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE)
    try:
        target.run(data)
    except Exception as failure:
        place = traceback.extract_tb(failure.__traceback__)
        last = [frame for frame in place if "/hacfg/" in frame.filename][-1:] or place[-1:]
        kept = findings / f"{type(failure).__name__}-{Path(last[0].filename).stem}-{last[0].lineno}"
        if not kept.exists() or len(data) < kept.stat().st_size:
            kept.write_bytes(data)
            kept.with_suffix(".txt").write_text(traceback.format_exc(), errors="replace")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def main(name, folder, *flags):
    with atheris.instrument_imports(include=["hacfg"]):
        from hacfg.rules.registry import all_rules
        from tests.fuzz.targets import TARGETS

        all_rules()
    target = TARGETS[name]
    corpus, findings, tokens = (Path(folder, name, it) for it in ("corpus", "findings", "tokens"))
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = (word.replace("~", " ").encode().hex(" ") for word in target.tokens.split())
    tokens.write_text("".join('"\\x' + word.replace(" ", "\\x") + '"\n' for word in words))
    signal.signal(signal.SIGVTALRM, _give_up)
    places = [f"-dict={tokens}", f"-artifact_prefix={findings}/", str(corpus)]
    atheris.Setup([sys.argv[0], *_FLAGS, *flags, *places], partial(_attempt, target, findings))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
