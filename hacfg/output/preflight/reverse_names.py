"""A pattern in an access list is compared with the name that a caller's address resolves to."""

from collections.abc import Iterator

from hacfg.htcondor.config import split
from hacfg.htcondor.exact_hosts import names_in
from hacfg.htcondor.host_lists import ADMITS_HOSTS, DENIES_HOSTS
from hacfg.htcondor.own_macros import ADMINS, DAEMONS
from hacfg.output.preflight.check import Check, Group, level
from hacfg.output.preflight.subject import Subject

_MOST_NAMES = 32  # each takes two look-ups, and a list may name every host


def of_folder(subject: Subject) -> Iterator[Check]:
    if not (subject.htcondor and subject.runs("condor")):
        return
    lists = (each.raw.text for each in subject.htcondor.in_effect if _lists_hosts(each.key))
    entries = (entry for text in lists if "*" in text for entry in split(text))
    for name in list(dict.fromkeys(names_in(entries)))[:_MOST_NAMES]:
        yield Group.DNS("caller_name", level(subject.site.hosts_named([name])), name)


def _lists_hosts(key: str) -> bool:
    is_list = ADMITS_HOSTS.fullmatch(key) or DENIES_HOSTS.fullmatch(key)
    return bool(is_list) or key.endswith((ADMINS, DAEMONS))
