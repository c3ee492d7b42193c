"""The table of networks, for a site in which some hosts have several."""

from collections.abc import Iterator

from hacfg.diagnostics import in_words
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import Network
from hacfg.output.overview.markdown import code, section, table
from hacfg.output.overview.naming import Names


def networks_section(site: Site, names: Names) -> Iterator[str]:
    if not site.interfaces:
        return
    everyone = HostSet.union(role.hosts for role in site.roles)
    own = {facts.network for facts in site.facts_of(everyone)}
    rows = (
        (
            code(network.name),
            code(str(network.subnet)) if network.subnet else "",
            names.brief(hosts),
            in_words([*(["ssh"] if network in own else []), *_schedulers_on(site, network)])
            or "no scheduler",
        )
        for network in sorted(filter(None, {*own, *site.interfaces}), key=lambda each: each.name)
        if (hosts := everyone - site.lacking(network, everyone))
    )
    remarks = "\n".join(f"- {remark}" for remark in _remarks(site, names))
    yield from section("Networks", table(("network", "subnet", "hosts", "carries"), rows), remarks)


def _schedulers_on(site: Site, network: Network) -> Iterator[str]:
    for name, block, view in (
        ("Slurm", site.slurm, site.for_slurm),
        ("HTCondor", site.htcondor, site.for_htcondor),
    ):
        facts = view.facts_of(block.hosts) if block else ()
        if block and (block.network is network or any(each.network is network for each in facts)):
            yield name


def _remarks(site: Site, names: Names) -> Iterator[str]:
    yield "Ansible, ClusterShell and ssh call each host by its name, on its own network."
    slurm, pool = site.slurm, site.htcondor
    if slurm and slurm.network in site.interfaces and (network := slurm.network):
        yield (
            f"Slurm's ports must be open on {code(network.name)}. A host that loses its link there"
            " is down to Slurm, which does not try another network."
        )
        if lacking := site.lacking(network, slurm.hosts):
            yield f"Slurm on {names.brief(lacking)} needs a route to {code(network.name)}."
    if pool and pool.network in site.interfaces and (network := pool.network):
        where = code(network.name)
        if not site.for_htcondor.seen_on:
            where += ", over which the hosts that have it call each other, and on the hosts' own"
            where += " networks for all other callers"
        yield (
            f"HTCondor's ports must be open on {where}. A host that loses its link on"
            f" {code(network.name)} does not try another network."
        )
