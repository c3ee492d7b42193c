"""The README of the generated tree: the site as a reviewer or an operator needs to see it."""

from collections.abc import Iterator, Sequence

from hacfg.deployment import Deployment
from hacfg.deployment.layout import Layout
from hacfg.model.site import Site
from hacfg.native.configuration import Folder
from hacfg.native.render import BANNER
from hacfg.output.overview.accounts import accounts_section
from hacfg.output.overview.diagram import diagram
from hacfg.output.overview.failures import failures_of, failures_section
from hacfg.output.overview.flocking import flocking_section
from hacfg.output.overview.installing import directories_section, folders_section, secrets_section
from hacfg.output.overview.markdown import code, section, table
from hacfg.output.overview.naming import MOST_ROLES, Names
from hacfg.output.overview.networks import networks_section
from hacfg.output.overview.nodes import nodes_section
from hacfg.output.overview.ports import ports_section
from hacfg.output.overview.shared_slurmdbd import shared_slurmdbd_section


def overview(site: Site, folders: Sequence[Folder], deployment: Deployment) -> str:
    layout, names = Layout(site, deployment), Names(site)
    failures = failures_of(layout, names)
    paragraphs = [
        f"<!-- {BANNER}. Do not edit: change the site and build again. -->",
        f"# The site {code(site.name)}",
        diagram(layout, names, failures),
        *failures_section(layout, failures),
        *ports_section(layout, names),
        *networks_section(site, names),
        *flocking_section(layout),
        *shared_slurmdbd_section(layout, folders),
        *accounts_section(deployment),
        *nodes_section(site, deployment),
        *secrets_section(folders),
        *directories_section(folders),
        *folders_section(site, folders),
        *_duties_section(layout, names),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _duties_section(layout: Layout, names: Names) -> Iterator[str]:
    """Lists each duty's roles, if there are too many for the other tables to name."""
    duties = layout.duties.values() if len(layout.site.roles) > MOST_ROLES else ()
    rows = ((duty.title, names.all(duty.hosts)) for duty in duties)
    return section("Who is who", table(("duty", "roles"), rows))
