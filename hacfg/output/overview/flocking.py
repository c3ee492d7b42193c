"""The section on flocking: what the admin of each other pool has to do."""

from collections.abc import Iterator

from hacfg.deployment.layout import Layout
from hacfg.htcondor.flock import (
    GUEST_LEVELS,
    guests_of,
    known_as,
    other_pools,
    token_file,
    token_folder,
)
from hacfg.htcondor.pool import Pool
from hacfg.model.htcondor import DEFAULT_PORT, Flock, HTCondor
from hacfg.model.site import Site
from hacfg.output.overview.markdown import code, codes, section, table


def flocking_section(layout: Layout) -> Iterator[str]:
    site, pool = layout.site, layout.site.htcondor
    if pool and (flock := pool.flock):
        sending = _sending(site, pool, flock) if flock.to else ()
        taking = _taking(site, pool, flock) if flock.from_ else ()
        yield from section("Flocking", *sending, *taking, _both_ends(layout, pool))


def _sending(site: Site, pool: HTCondor, flock: Flock) -> Iterator[str]:
    names = [known_as(site, host) for host in pool.flocking_hosts.members]
    yield "### To other pools"
    yield (
        f"Jobs that find no slot here try {codes(each.text for each in flock.managers)}, in that"
        " order. The admin of each of those pools admits this site's schedds:"
    )
    yield _flock_block("from", names)
    if pool.host_based:
        yield (
            "Without hacfg, they add these hosts to `ALLOW_READ` and `ALLOW_ADVERTISE_SCHEDD` on"
            " their managers."
        )
    elif pool.uses_tokens:
        levels = " ".join(f"-authz {level}" for level in GUEST_LEVELS)
        yield (
            "Their `hacfg keys` then makes a token for each of these hosts, which they send you."
            f" Without hacfg, they run `condor_token_create -identity NAME {levels}` on a manager,"
            " and add `NAME` to `ALLOW_READ` and `ALLOW_ADVERTISE_SCHEDD` there. Save the tokens in"
            " the folder of your `hacfg keys`, with mode 0600, and roll out. If the managers of one"
            " row belong to several pools, the file takes each pool's token, one to a line."
        )
        rows = (
            (codes(each.text for each in managers), code(name), code(file))
            for other, managers in other_pools(flock).items()
            for name in names
            for file in [f"{token_folder(other)}/{token_file(name)}"]
        )
        yield table(("from the pool of", "token for", "save as"), rows)
    else:
        yield (
            "This pool has no tokens, so they must accept one of its methods, and add the name that"
            " it proves to `ALLOW_READ` and `ALLOW_ADVERTISE_SCHEDD` on their managers."
        )


def _taking(site: Site, pool: HTCondor, flock: Flock) -> Iterator[str]:
    port = "" if pool.port == DEFAULT_PORT else f":{pool.port}"
    managers = [name + port for name in Pool(site, pool, False).managers]
    yield "### From other pools"
    yield (
        f"The schedds of {codes(each.host for each in flock.submit_hosts)} may advertise"
        " themselves here, and do no more. Their admin names this pool's managers:"
    )
    yield _flock_block("to", managers)
    if pool.host_based:
        yield "Without hacfg, they add these to `FLOCK_TO` and `ALLOW_NEGOTIATOR_SCHEDD`."
    else:
        yield (
            "Without hacfg, they add these to `FLOCK_TO`, and put the token into"
            " `/etc/condor/tokens.d`. `hacfg keys` makes the tokens. Send each to its host's admin"
            " over a private channel, again after `--rotate pool`, and never send `POOL`."
        )
        rows = ((code(g.file), code(g.host), code(g.identity)) for g in guests_of(site))
        yield table(("send", "for", "identity"), rows)
    if pool.queues:
        taken = codes(f"{queue.name}@" for queue in pool.queues)
        yield f"None of their schedds may be named {taken}: users here could reach it instead."


def _flock_block(field: str, names: list[str]) -> str:
    """The names hold no quote or backtick."""
    items = ", ".join(f'"{name}"' for name in names)
    return f"```hac\nhtcondor {{ flock {{ {field} = [{items}] }} }}\n```"


def _both_ends(layout: Layout, pool: HTCondor) -> str:
    if pool.host_based:
        return "The other pools must trust hosts by their address too, as with `auth = host_based`."
    if not pool.uses_tokens:
        return ""
    values = (config.get("TRUST_DOMAIN") for config in layout.deployment.htcondor)
    domains = sorted({value.text for value in values if value and value.certain})
    other_than = codes(domains) or "this pool's"
    return f"The other pools must take IDTOKENS, and have another `TRUST_DOMAIN` than {other_than}."
