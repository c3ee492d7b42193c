"""Keeps the files' passwords out of the comments of a site."""

from hacfg.diagnostics.render import masked
from hacfg.patterns import regex
from hacfg.plan.compare.credentials import credentials
from hacfg.rules.deployment import Deployment
from hacfg.slurm.values import is_password

_SPEAKS_OF_ONE = regex(r"(?i)passw|pass\b|\bpwd?\b|secret")
# Such as "the password was hunter2", but not "where the pool password is kept".
_TELLS_ONE = regex(
    r"(?i:passw(?:or)?d|passphrase|secret|\bpwd?\b)\b[^.]*?"
    r"(?::\s*(?![a-z]+ [a-z]+ [a-z])[^\s/]|\b(?:is|was|to)\s+(?![a-z]+[.,;]?(?:\s|$)|[/$]))"
)
_SHORTEST = 4  # a shorter one is part of too many words


class Passwords:
    def __init__(self, deployment: Deployment) -> None:
        files = (file for config in deployment.slurm for file in config.files)
        known = {v.text for file in files for v in file.settings if is_password(v.name, v.text)}
        own = (each for config in deployment.htcondor for each in config.definitions if each.given)
        found = (
            text.strip("\"' ") for each in own for text in credentials(each.key, each.raw.text)
        )
        self._known = known | {text for text in found if len(text) >= _SHORTEST}

    def is_told_by(self, comment: str) -> bool:
        return any(each in comment for each in self._known) or bool(_TELLS_ONE.search(comment))

    def may_be_in(self, comment: str) -> bool:
        """Stricter, for where a comment seldom has a harmless reason to speak of one."""
        return self.is_told_by(comment) or bool(_SPEAKS_OF_ONE.search(comment))

    def is_in_line(self, line: str) -> bool:
        name, _, value = (each.strip() for each in line.partition("="))
        return masked(line) != line or any(credentials(name, value)) or self.may_be_in(line)
