"""What the trials of mutated configs share: garbling a value, a verdict, and the rate."""

import argparse
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum


class Verdict(Enum):
    ACCEPTED = "the daemons run, and hacfg has no error"
    CAUGHT = "a daemon refuses, and hacfg has an error"
    STRICTER = "the daemons run, and hacfg has an error that foretells no refusal"
    HOST = "a daemon refuses for what the test host lacks (not in the rate)"
    MISSED = "a daemon refuses, and hacfg has no error"
    FALSE_ALARM = "the daemons run, but hacfg foretells a refusal"

    @classmethod
    def of(cls, *, refused, host_lacks, has_error, foretells_refusal):
        if refused:
            return cls.CAUGHT if has_error else cls.HOST if host_lacks else cls.MISSED
        return cls.FALSE_ALARM if foretells_refusal else cls.STRICTER if has_error else cls.ACCEPTED


@dataclass(frozen=True)
class Trial:
    change: str
    verdict: Verdict
    evidence: str  # what the daemon said, or hacfg

    def __str__(self):
        return f"{self.verdict.name}: {self.change}\n    {self.evidence}"


def disagreements(trials):
    return [each for each in trials if each.verdict in (Verdict.MISSED, Verdict.FALSE_ALARM)]


def summary(trials):
    counts = Counter(each.verdict for each in trials)
    judged = len(trials) - counts[Verdict.HOST]
    agreed, refused = judged - len(disagreements(trials)), counts[Verdict.CAUGHT]
    lines = [f"{counts[verdict]:6} {verdict.value}" for verdict in Verdict]
    rate = f"agreement: {agreed} of {judged} ({agreed / max(judged, 1):.1%})"
    caught = f"refusals caught: {refused} of {refused + counts[Verdict.MISSED]}"
    return "\n".join([*lines, f"{rate}; {caught}"])


def main(description, releases, run):
    """`releases` are by name. `run(release, seed, count)` gives trials."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("release", choices=releases)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100)
    asked = parser.parse_args()
    trials = list(run(releases[asked.release], asked.seed, asked.count))
    for trial in [*(it for it in trials if it.verdict is Verdict.HOST), *disagreements(trials)]:
        print(trial)
    print(summary(trials))
    return 1 if disagreements(trials) else 0


def misspelt(word, random):
    at = random.randrange(len(word))
    before, letter, after = word[:at], word[at], word[at + 1 :]
    swapped = before + after[:1] + letter + after[1:]
    return random.choice([before + after, before + letter * 2 + after, swapped])


def _other_numbers(digits, random):
    units = (digits + unit for unit in ("s", "m", "G", " MB", "%", ".5"))
    return random.choice(["0", "1", f"-{digits}", f"{digits}00", "9999999999", *units])


# Each finds a piece of a value, and makes another of it.
_GARBLERS = (
    (r"[0-9]+", _other_numbers),
    (r"[A-Za-z_]{2,}", misspelt),
    (r"\w+", lambda _, random: random.choice(["", "yes", "none", "auto", "unlimited", "*"])),
    (r"[^\w\s]", lambda sign, random: random.choice(["", " ", sign * 2, *",;:=/."])),
    (r"\s+", lambda _, random: random.choice(["", ",", ";"])),
    (r".+", lambda text, random: random.choice(["", f'"{text}"', f"{text} # note", text[1:]])),
    (r".+", lambda text, random: text + random.choice([",", ";", ")", '"', f" {text}"])),
)


def garbled(value, random):
    """One slip in a value. It knows nothing of what the value means."""
    fitting = [(pattern, make) for pattern, make in _GARBLERS if re.search(pattern, value)]
    if not fitting:
        return value
    pattern, make = random.choice(fitting)
    piece = random.choice(list(re.finditer(pattern, value)))
    return value[: piece.start()] + make(piece[0], random) + value[piece.end() :]
