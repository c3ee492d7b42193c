"""What HTCondor-CE has to know of the pool's schedd on its host."""

from posixpath import normpath

from attrs import evolve

from hacfg.diagnostics import Report
from hacfg.htcondor.config import Config
from hacfg.htcondor.load import load
from hacfg.native.image import CONDOR_DIR
from hacfg.rules.registry import Findings, htcondor_host_rule, warning
from hacfg.rules.reporting import also_label

# An option of the router's, and the schedd's own that it has to equal. The first one set counts.
_COPIES = (
    ("JOB_ROUTER_SCHEDD2_JOB_QUEUE_LOG", "JOB_QUEUE_LOG"),
    ("JOB_ROUTER_SCHEDD2_SPOOL", "SPOOL"),
)


@htcondor_host_rule
def router_misses_queue(config: Config) -> Findings:
    """HTCondor-CE's job router looks for the pool's queue where that schedd does not keep it.

    The router follows its jobs by reading the queue's log, and so never learns what became of them.
    It is a warning, since one path may be a link to the other.

    Bad:

        ==> condor_config.local
        use ROLE: Submit
        SPOOL = /srv/spool
        ==> /etc/condor-ce/config.d/pool.conf
        JOB_ROUTER_SCHEDD2_SPOOL = /var/lib/condor/spool

    Good:

        ==> condor_config.local
        use ROLE: Submit
        SPOOL = /srv/spool
        ==> /etc/condor-ce/config.d/pool.conf
        JOB_ROUTER_SCHEDD2_SPOOL = /srv/spool
    """
    if config.image.condor_dir == CONDOR_DIR:
        return
    copies = ((config.known(copy, "JOB_ROUTER"), name) for copy, name in _COPIES)
    copy, name = next((pair for pair in copies if pair[0]), (None, ""))
    pool = load(evolve(config.image, condor_dir=CONDOR_DIR), Report()) if copy else None
    own = pool.known(name, "SCHEDD") if pool and pool.runs("SCHEDD") else None
    # The packaged SPOOL depends on the system, which only a site tells.
    is_known = own and (own.given or config.image.system)
    if copy and own and is_known and normpath(copy.text) != normpath(own.text):
        yield warning(
            f"`{copy.name}` is {copy.text}, but the pool's `{name}` on this host is {own.text}",
            copy.span,
            related=also_label(copy.span, own, "the schedd's own"),
            consequence="the router never learns what becomes of the jobs that it has routed",
            help=f"set it to {own.text}",
            option=copy.name,
        )
