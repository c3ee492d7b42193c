"""The secrets of a config, among them those that only the expansion of macros shows."""

import re
from collections.abc import Iterable, Iterator

from attrs import frozen

from hacfg.diagnostics import secrecy
from hacfg.htcondor.config import Config, Definition


@frozen
class Indirect:
    """`DB_PASSWORD = $(WORD)` makes a secret of WORD, whose own line does not show that."""

    user: Definition
    holder: Definition
    kind: str


def indirect_secrets(config: Config) -> Iterator[Indirect]:
    own = {each.key: each for each in config.in_effect if each.given and not each.metaknob}
    for user in own.values():
        holders = _referred_to(user, own) if "$(" in user.raw.text else []
        if holders and (value := config.get(user.name.text)):
            for found in secrecy.scan_option(user.name.text, value.text):
                secret = value.text[found.start : found.end]
                for holder in (each for each in holders if _bare(each) and _bare(each) in secret):
                    if not secrecy.holds_secret(holder.name.text, holder.raw.text):
                        yield Indirect(user, holder, found.kind)


def known_secrets(configs: Iterable[Config]) -> secrecy.KnownSecrets:
    """Any value may take one in through a macro."""
    return secrecy.KnownSecrets(text for config in configs for text in _texts(config))


def _texts(config: Config) -> Iterator[str]:
    for each in config.definitions:
        found = secrecy.scan_option(each.name.text, each.raw.text) if each.given else ()
        yield from (each.raw.text[start:end] for start, end, _, _ in found)
    yield from (_bare(each.holder) for each in indirect_secrets(config))


def _referred_to(user: Definition, own: dict[str, Definition]) -> list[Definition]:
    reached, keys = [user], {user.key}
    for each in reached:  # which grows
        names = dict.fromkeys(map(str.upper, re.findall(r"\$\(([\w.]+)", each.raw.text)))
        reached += (own[name] for name in names if name in own and name not in keys)
        keys.update(names)
    return reached[1:]


def _bare(definition: Definition) -> str:
    return definition.raw.text.strip("\"' ")
