"""Roles, groups and ranges in the options that list hosts. HTCondor knows none of them."""

import re

from hacfg.diagnostics import Code, DiagnosticError, error
from hacfg.htcondor.exact_hosts import exact_entries
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.resolve.names import evaluate, site_hosts
from hacfg.syntax.tree import Chain, ListOf, Text, Value, Word, items_of

ADMITS_HOSTS = re.compile(r"(?i)(?:\w+\.)?(?:ALLOW_\w+|FLOCK_FROM)")
DENIES_HOSTS = re.compile(r"(?i)(?:\w+\.)?DENY_\w+")
_CALLS_HOSTS = re.compile(r"(?i)(?:\w+\.)?FLOCK_(?:TO|\w+_HOSTS)")


def with_hosts_written_out(option: str, value: Value, site: Site) -> Value:
    is_access_list = ADMITS_HOSTS.fullmatch(option) or DENIES_HOSTS.fullmatch(option)
    lists_hosts = is_access_list or _CALLS_HOSTS.fullmatch(option)
    if not lists_hosts or not isinstance(value, Word | ListOf | Chain):
        return value
    # A host of the pool's network calls from its address there, which its name does not give.
    network = site.htcondor.network if site.htcondor and is_access_list else None
    views = [site, site.on(network)] if network else [site]
    items: list[Value] = []
    for item in items_of(value):
        names = _names(item, views)
        if names is None:
            items.append(item)
        else:
            entries = exact_entries(site, names) if is_access_list else names
            items += (Text(entry, item.span) for entry in entries)
    return value if items == list(items_of(value)) else ListOf(tuple(items), value.span)


def _names(item: Value, views: list[Site]) -> list[str] | None:
    """None for what is in HTCondor's own spelling."""
    site = views[0]
    is_word_of_site = isinstance(item, Word) and (
        item.text in site.named_sets or item.text in site.facts or "[" in item.text
    )
    if not (is_word_of_site or isinstance(item, Chain)):
        return [item.text] if isinstance(item, Word) and "." in item.text else None
    hosts: HostSet = evaluate(item, lambda term: site_hosts(term, site))
    if hosts.dynamic:
        message = f"the hosts of the dynamic role `{hosts.dynamic[0].role}` have no names to list"
        fix = 'give their subnet or domain in quotes, such as "10.1.0.0/16"'
        raise DiagnosticError(error(Code.WRONG_TYPE, message, item.span, help=fix))
    return list(dict.fromkeys(view.contact(host) for view in views for host in hosts))
