"""The table of what stops when something dies."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from hacfg.deployment.layout import Layout
from hacfg.diagnostics import in_words
from hacfg.model.hostset import HostSet
from hacfg.model.runs import grouped_by
from hacfg.output.overview.markdown import WARNING_SIGN, code, codes, section, table
from hacfg.output.overview.naming import Names, ranges
from hacfg.output.overview.outages import Outage, Outages, is_redundant

_SERVER_DUTIES = ("controller", "accounting", "database", "rest", "managers", "credd")
_SPARE = Outage("nothing: it is a backup", "")


@frozen
class Failure:
    subject: str
    outages: Sequence[Outage]
    hosts: HostSet = HostSet()

    @property
    def is_single_point(self) -> bool:
        return any(outage.has_no_takeover for outage in self.outages)

    @property
    def heading(self) -> str:
        return f"{WARNING_SIGN} {self.subject}" if self.is_single_point else self.subject


def failures_of(layout: Layout, names: Names) -> list[Failure]:
    outages, site = Outages(layout), layout.site
    servers = HostSet.of(sorted(host for storage in site.storage for host in storage.served_by))
    sets = [*map(layout.hosts, _SERVER_DUTIES), *(queue.hosts for queue in layout.queues), servers]
    serving = HostSet.union(sets)
    return [
        *_service_hosts(names, outages, serving),
        *_outside(layout, outages),
        *_storage(layout, outages),
        *_other_hosts(layout, names, outages, serving),
    ]


def _service_hosts(names: Names, outages: Outages, serving: HostSet) -> Iterator[Failure]:
    alike = grouped_by(serving, lambda host: tuple(outages.of_host(host)))
    for effects, some in sorted(alike.items(), key=lambda pair: not pair[0]):
        hosts = HostSet.of(some)
        subject = codes(ranges(some)) or names.brief(hosts)
        yield Failure(f"one of {subject}" if len(some) > 1 else subject, effects or [_SPARE], hosts)


def _outside(layout: Layout, outages: Outages) -> Iterator[Failure]:
    database, pool = layout.database, layout.site.htcondor
    if database and database.name and not database.hosts:
        yield Failure(f"the database {code(database.name)}", [outages.of_database()])
    if others := layout.foreign_slurmdbd:
        subject = f"another site's slurmdbd {code(others[0])}"
        yield Failure(subject, [outages.of_foreign_slurmdbd(len(others))])
    if pool and (foreign := pool.managers.foreign):
        names = in_words((code(name.text) for name in foreign), "or")
        yield Failure(f"another site's manager {names}", [outages.of_foreign_manager(len(foreign))])


def _storage(layout: Layout, outages: Outages) -> Iterator[Failure]:
    alike = grouped_by(
        sorted(layout.site.storage, key=lambda storage: storage.name),
        lambda each: (tuple(outages.of_storage(each)), is_redundant(each), bool(each.served_by)),
    )
    for (services, redundant, is_served), group in alike.items():
        paths = in_words((code(storage.path) for storage in group), "or")
        what = "; ".join([*services, f"whatever has files under {paths}"])
        how_long = "until one of its servers is back" if redundant else "**until it is back**"
        if not is_served:
            how_long += ". The site does not say who serves it, or whether that is redundant"
        names = in_words((code(storage.name) for storage in group), "or")
        outage = Outage(what, how_long, has_no_takeover=not redundant)
        yield Failure(f"the storage {names}", [outage])


def _other_hosts(
    layout: Layout, names: Names, outages: Outages, serving: HostSet
) -> Iterator[Failure]:
    pool = layout.site.htcondor
    if pool and (submit := pool.submit - serving):
        is_lone = len(submit) == 1 and not submit.dynamic
        subject = code(submit.first) if is_lone else f"a host of {names.brief(submit)}"
        yield Failure(subject, [outages.of_submit_host()], submit)
    for each in layout.hosts("rest").dynamic:
        yield Failure(f"a host of {code(each.role)}", [outages.of_rest_host()])
    if layout.hosts("node"):
        yield Failure("a Slurm node", [outages.of_node()])
    if layout.hosts("execute"):
        yield Failure("an execute host", [outages.of_execute_host()])


def failures_section(layout: Layout, failures: Sequence[Failure]) -> Iterator[str]:
    rows = (
        (failure.heading if not at else "", outage.what, outage.how_long)
        for failure in failures
        for at, outage in enumerate(failure.outages)
    )
    points = [failure.subject for failure in failures if failure.is_single_point]
    verdict = f"{WARNING_SIGN} **Single points of failure:** {'; '.join(points)}."
    if not points:
        verdict = "No single host or storage is a point of failure." if failures else ""
    return section(
        "When something dies",
        verdict,
        table(("if this dies", "what stops", "for how long"), rows),
        " ".join(_remarks(layout)),
    )


def _remarks(layout: Layout) -> Iterator[str]:
    controllers, managers = layout.hosts("controller"), layout.hosts("managers")
    if len(controllers) > 1 or len(managers) > 1 or any(q.fails_over for q in layout.queues):
        yield "These times follow from the timeouts in effect; `hacfg drill` measures them."
    if len(controllers) > 1:
        yield "Slurm can lose the jobs that it accepted in the last seconds before a crash."
    if len(controllers) > 1 and layout.cluster and layout.cluster.version.at_least("23.02"):
        yield "Stop its backup before the primary returns, or nothing may be served for about 30 s."
