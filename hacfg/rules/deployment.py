"""What rules look at: the effective configuration of some hosts, and perhaps their site."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from hacfg.diagnostics import Report
from hacfg.htcondor import config as htcondor
from hacfg.htcondor.load import load as load_htcondor
from hacfg.model.site import Site
from hacfg.munge import config as munge
from hacfg.munge.load import load as load_munge
from hacfg.native.image import Caveats, Image
from hacfg.slurm import config as slurm
from hacfg.slurm.load import load as load_slurm


@frozen(kw_only=True, eq=False)
class Deployment:
    """One config for each image that has any. There may be hosts that are not among them."""

    site: Site | None
    caveats: Caveats
    htcondor: Sequence[htcondor.Config]
    slurm: Sequence[slurm.Config]
    munge: Sequence[munge.Config]

    @classmethod
    def of(
        cls, images: Sequence[Image], site: Site | None, caveats: Caveats, report: Report
    ) -> Deployment:
        return cls(
            site=site,
            caveats=caveats,
            htcondor=list(filter(None, (load_htcondor(image, report) for image in images))),
            slurm=list(filter(None, (load_slurm(image, report) for image in images))),
            munge=list(filter(None, (load_munge(image, report) for image in images))),
        )
