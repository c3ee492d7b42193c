"""The README of the generated tree: the site as a reviewer or an operator needs to see it."""

from collections.abc import Iterator, Sequence

from hacfg.deployment import Deployment
from hacfg.deployment.layout import Layout
from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output.overview.diagram import diagram
from hacfg.output.overview.failures import about_failures, failures_of
from hacfg.output.overview.markdown import code, section, table
from hacfg.output.overview.naming import MOST_ROLES, Names
from hacfg.output.overview.ports import about_ports
from hacfg.output.overview.supplies import about_directories, about_folders, about_secrets


def overview(site: Site, folders: Sequence[Folder], deployment: Deployment) -> str:
    layout, names = Layout(site, deployment), Names(site)
    failures = failures_of(layout, names)
    paragraphs = [
        f"<!-- {BANNER}. Do not edit: change the site and build again. -->",
        f"# The site {code(site.name)}",
        diagram(layout, names, failures),
        *about_failures(layout, failures),
        *about_ports(layout, names),
        *about_secrets(folders),
        *about_directories(folders),
        *about_folders(site, folders),
        *_about_duties(layout, names),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _about_duties(layout: Layout, names: Names) -> Iterator[str]:
    """In full, where the other tables have no room for the names."""
    duties = layout.duties.values() if len(layout.site.roles) > MOST_ROLES else ()
    rows = ((duty.title, names.all(duty.hosts)) for duty in duties)
    return section("Who is who", table(("duty", "roles"), rows))
