"""The section on what the site that runs this cluster's slurmdbd must have."""

from collections.abc import Iterator, Sequence

from hacfg.deployment.layout import Layout
from hacfg.deployment.slurm.daemons import has_second_munged
from hacfg.diagnostics import in_words
from hacfg.model.slurm import Slurm
from hacfg.model.version import Version
from hacfg.native import secrets
from hacfg.native.configuration import Folder
from hacfg.output.overview.markdown import code, section, table
from hacfg.slurm.config import Config
from hacfg.slurm.tables import HISTORY, oldest_peer

Rows = Iterator[tuple[str, str]]

_MUST_AGREE = ("AuthType", "TLSType", "HashPlugin")


def shared_slurmdbd_section(layout: Layout, folders: Sequence[Folder]) -> Iterator[str]:
    slurm, config, names = layout.site.slurm, layout.cluster, layout.foreign_slurmdbd
    if not (slurm and config and names):
        return iter(())
    rows = (*_keys(slurm, config, folders), *_settings(layout, slurm, config))
    return section(
        "What the other slurmdbd needs",
        f"This cluster keeps its records with {in_words(map(code, names))}. hacfg cannot see that"
        " site, so check these with its admin. The controller registers the cluster by itself.",
        table(("what", "over there"), rows),
    )


def _keys(slurm: Slurm, config: Config, folders: Sequence[Folder]) -> Rows:
    listed = (secret for folder in folders for secret in folder.bundle.secrets)
    if shared := sorted({code(secrets.file_name(each)) for each in listed if each.foreign}):
        yield (
            in_words(shared),
            "the same, so copy that site's. Root on any host of either cluster can then act as any"
            " user of the other, and a new key goes to both at once",
        )
    elif has_second_munged(config):
        socket = code(config.assumed("AccountingStoragePass"))
        yield "munge's key", f"that of the second munged, which you run at {socket} on every host"
    else:
        yield "`slurm.jwks`", "a key that both have"
    if slurm.rest:
        needs = (
            "`AuthAltTypes=auth/jwt` and this cluster's JWT key, or it refuses slurmrestd's users"
        )
        yield "tokens", needs


def _settings(layout: Layout, slurm: Slurm, config: Config) -> Rows:
    user = layout.site.users.get(slurm.run_as)
    uid = f"the uid {user.uid}" if user else f"the uid that {code(slurm.run_as)} has here"
    yield "`SlurmUser`", f"{uid}, or each end refuses the other's messages"
    yield "Slurm's release", _releases(layout.site.slurm_versions(slurm.hosts))
    given = ((name, config.get(name)) for name in _MUST_AGREE)
    yield "slurmdbd.conf", in_words(code(f"{name}={it.text}") for name, it in given if it)
    yield "`ClusterName`", f"no other cluster called {code(config.assumed('ClusterName'))}"
    yield "users", "the same uid for each name. Users, accounts and QOS belong to all its clusters"
    yield "its firewall", "the calls to and from slurmdbd, in the table of ports"


def _releases(callers: Sequence[Version]) -> str:
    """Those of a slurmdbd that serves all of them."""
    oldest, newest = (pick(each.series for each in callers) for pick in (min, max))
    later = (each for each in HISTORY if each.series >= newest)
    serving = [it for it in later if (peer := oldest_peer(it)) and peer.series <= oldest]
    if not serving:
        return "none serves all the releases of this cluster"
    return f"{in_words(map(str, serving), 'or')}: slurmdbd is upgraded first"
