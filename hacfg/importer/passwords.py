"""Keeps the files' secrets out of a site. A comment is dropped if it might hold one."""

from hacfg.deployment import Deployment
from hacfg.diagnostics import secrecy
from hacfg.htcondor.secrets import indirect_secrets


class Passwords:
    def __init__(self, deployment: Deployment) -> None:
        files = (file for config in deployment.slurm for file in config.files)
        sources = dict.fromkeys(source for file in files for source in file.sources)
        sources |= dict.fromkeys(source for pool in deployment.htcondor for source in pool.sources)
        found = (s.text[it.start : it.end] for s in sources for it in secrecy.scan(s.text))
        holders = [each.holder for pool in deployment.htcondor for each in indirect_secrets(pool)]
        held = (each.raw.text.strip("\"' ") for each in holders)
        self._known = secrecy.KnownSecrets([*held, *found])
        self._holders = {each.key for each in holders}

    def is_assigned(self, name: str, value: str) -> bool:
        """Whether an assignment in HTCondor's files holds a secret."""
        return name.upper() in self._holders or secrecy.holds_secret(name, value)

    def may_reveal(self, text: str) -> bool:
        return self._known.are_in(text) or secrecy.may_hold_secret(text)

    def may_be_in(self, text: str) -> bool:
        """Like `may_reveal`, but also true for text that only mentions a password."""
        return self.may_reveal(text) or secrecy.speaks_of_password(text)
