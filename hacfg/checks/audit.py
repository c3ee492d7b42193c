"""The checks for native text that was not generated from a checked site."""

from hacfg.deployment import Deployment
from hacfg.diagnostics import Report
from hacfg.htcondor.audit import audit as audit_htcondor
from hacfg.munge.audit import audit as audit_munge
from hacfg.rules.registry import file_findings
from hacfg.slurm.audit import audit as audit_slurm


def check_deployment(deployment: Deployment, report: Report) -> None:
    """Checks the names and types of native options, and then runs the rules."""
    for pool in deployment.htcondor:
        audit_htcondor(pool, report)
    for cluster in deployment.slurm:
        audit_slurm(cluster, report)
    for munge in deployment.munge:
        audit_munge(munge, report)
    report.extend(file_findings(deployment))
