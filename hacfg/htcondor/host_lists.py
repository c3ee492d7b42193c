"""Roles, groups and ranges in the options that list hosts. HTCondor knows none of them."""

from hacfg.diagnostics import Code, Mistake, error
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.patterns import regex
from hacfg.resolve.names import evaluate, site_hosts
from hacfg.syntax.tree import Chain, ListOf, Text, Value, Word, items_of

_LISTS_HOSTS = regex(r"(?i)(?:\w+\.)?(?:(?:ALLOW|DENY)_\w+|FLOCK_(?:TO|FROM|\w+_HOSTS))")


def with_hosts_written_out(option: str, value: Value, site: Site) -> Value:
    if not _LISTS_HOSTS.fullmatch(option) or not isinstance(value, Word | ListOf | Chain):
        return value
    items = [each for item in items_of(value) for each in _written_out(item, site)]
    return value if items == list(items_of(value)) else ListOf(tuple(items), value.span)


def _written_out(item: Value, site: Site) -> list[Value]:
    is_word_of_site = isinstance(item, Word) and (
        item.text in site.named_sets or item.text in site.facts or "[" in item.text
    )
    if not (is_word_of_site or isinstance(item, Chain)):
        return [item]
    hosts: HostSet = evaluate(item, lambda term: site_hosts(term, site))
    if hosts.dynamic:
        message = f"the hosts of the dynamic role `{hosts.dynamic[0].role}` have no names to list"
        fix = 'give their subnet or domain in quotes, such as "10.1.0.0/16"'
        raise Mistake(error(Code.WRONG_TYPE, message, item.span, help=fix))
    return [Text(site.contact_name(host) or site.full_name(host), item.span) for host in hosts]
