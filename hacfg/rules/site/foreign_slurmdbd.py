"""An `accounting` block that names another site's slurmdbd."""

from collections.abc import Iterator

from hacfg.diagnostics import Label, Span, in_words
from hacfg.model.hostnames import is_address, is_loopback
from hacfg.model.site import Site
from hacfg.model.slurm import Accounting, Slurm
from hacfg.rules.registry import Findings, error, precondition, site_rule, warning
from hacfg.slurm.foreign_slurmdbd import endpoints

_HIGHEST_PORT = 65535


@precondition
def foreign_slurmdbd_invalid(site: Site) -> Findings:
    """The names of another site's slurmdbd cannot be written to slurm.conf.

    slurm.conf has room for one primary, one backup and one port. Both daemons must be the other
    site's, since they share one slurmdbd.conf.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = ["db1.other.test:7001", "db2.other.test:7002"] } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = ["db1.other.test:7001", "db2.other.test"] } }
    """
    slurm = site.slurm
    if not (slurm and (accounting := slurm.accounting) and (found := endpoints(slurm))):
        return
    if accounting.own:
        message = "the accounting hosts are partly this site's and partly another's"
        fix = "a quoted name that the site does not declare is another site's: name one kind only"
        yield error(message, found[0].span, help=fix)
    elif len(found) > 2:
        message = f"slurmdbd has one backup at most, but {len(found)} hosts are named"
        yield error(message, found[2].span, help="name one or two")
    elif len({each.host.lower() for each in found}) < len(found):
        message = f"{found[0].host} cannot be its own backup"
        yield error(message, found[1].span, help="name it once")
    elif wrong := [it for it in found if ":" in it.host and not is_address(it.host)]:
        message = f"{wrong[0].host} is no IPv6 address"
        yield error(message, wrong[0].span, help='write it like "[2001:db8::5]"')
    elif wrong := [it for it in found if it.port is not None and not 0 < it.port <= _HIGHEST_PORT]:
        fix = f"give one from 1 to {_HIGHEST_PORT}, or none for the usual one"
        yield error(f"there is no port {wrong[0].port}", wrong[0].span, help=fix)
    elif len(ports := dict(_ports(slurm, accounting))) > 1:
        first, second, *_ = ports.values()
        yield error(
            f"slurm.conf has one port for slurmdbd, but {in_words(ports)} are given",
            second,
            related=(Label(first, "and this one"),),
            help="give the port once",
        )


def _ports(slurm: Slurm, accounting: Accounting) -> Iterator[tuple[str, Span]]:
    """Those beside the names, and with them any that an option gives."""
    named = [(str(each.port), each.span) for each in endpoints(slurm) if each.port]
    yield from named
    for option in (*accounting.options, *slurm.options) if named else ():
        text = option.value.span.text.strip("\"'")
        if option.key.text.lower() in ("dbdport", "accountingstorageport") and text.isdecimal():
            yield text, option.value.span


@site_rule
def foreign_slurmdbd_options(site: Site) -> Findings:
    """An `accounting` block has settings for a slurmdbd that another site runs.

    hacfg writes no slurmdbd.conf then, so they have no effect. Only `DbdPort` counts: it says which
    port to call.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = "db.other.test", StorageLoc = "test_db" } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = "db.other.test" } }
    """
    accounting = site.slurm.accounting if site.slurm else None
    if not accounting or accounting.own or not (foreign := accounting.hosts.foreign):
        return
    keys = (each.key for each in accounting.options if each.key.text.lower() != "dbdport")
    idle = {"password_file": accounting.at["password_file"]} if accounting.password_file else {}
    idle |= {key.text: key.span for key in keys}
    if idle:
        yield warning(
            f"{in_words(f'`{name}`' for name in idle)} {'have' if len(idle) > 1 else 'has'} no"
            " effect, since another site runs slurmdbd",
            next(iter(idle.values())),
            related=(Label(foreign[0].span, "this is no host of the site"),),
            help="leave that to the other site; if the host is this site's, declare it",
        )


@site_rule
def own_slurmdbd_quoted(site: Site) -> Findings:
    """A name that stands for another site's slurmdbd leads to a host of this site.

    Only the name by which a host is declared makes it an accounting host. With its domain, its
    address or a port, hacfg writes no slurmdbd.conf for it, and makes no key for the cluster.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = "head1.demo.test" } }

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        slurm { accounting { hosts = head1 } }
    """
    for name in endpoints(site.slurm) if site.slurm else ():
        tables = (site.addresses, *(each.addresses for each in site.interfaces.values()))
        at_address = (host for each in tables for host, at in each.items() if at == name.host)
        own = next(iter(site.hosts_named([name.host])), None) or next(at_address, None)
        if own or is_loopback(name.host):
            port = f", and `DbdPort = {name.port}`" if name.port else ""
            yield warning(
                f"{own or name.host} is a host of this site, but is named as another site's is",
                name.span,
                consequence="nothing is written that would run slurmdbd there",
                help=f"write {f'`{own}`' if own else 'the name of its host'} without quotes{port}",
                hosts=(own,) if own else (),
            )
