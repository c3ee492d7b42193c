"""Real daemons run a site's scripts, however they were saved, under the expected accounts."""

import pytest

from hacfg.drill.retry import ANSWER_TIMEOUT, together, until
from tests.support import drill

pytestmark = pytest.mark.live

SITE = """
site t { domain = "t.test", os = debian13, network = lan }
include "hosts.hac"
role htc { hosts htc1 { address = 10.77.2.1 } }

slurm {
  version = "24.11", controllers = head1, nodes = work, clients = login, configless = true
  partition all { nodes = work }
  Prolog = "prolog", TaskProlog = "/opt/task-prolog", SrunProlog = "/opt/srun-prolog"
  PrologSlurmctld = "/opt/ctld-prolog"
  verbatim 'Include more.conf'
}
file "/etc/slurm/more.conf" { source = "more.conf", hosts = work + login }
file "/etc/slurm/prolog" { source = "script", hosts = work }
file "/etc/slurm/epilog" { source = "script", hosts = work }
file "/opt/task-prolog" { source = "script", hosts = work }
file "/opt/srun-prolog" { source = "script", hosts = work + login }
file "/opt/ctld-prolog" { source = "script", hosts = head1 }

htcondor {
  version = "23.9", managers = head2, submit = head2, execute = htc
  USER_JOB_WRAPPER = "/opt/wrapper"
  STARTD_CRON_JOBLIST = [A], STARTD_CRON_A_PERIOD = 1m, STARTD_CRON_A_EXECUTABLE = "/opt/cron"
  STARTER_JOB_HOOK_KEYWORD = K, K_HOOK_PREPARE_JOB = "/opt/prepare"
  STARTD_JOB_HOOK_KEYWORD = F, F_HOOK_FETCH_WORK = "/opt/fetch"
}
file "/opt/wrapper" { source = "script", hosts = htc }
file "/opt/cron" { source = "script", hosts = htc }
file "/opt/prepare" { source = "script", hosts = htc }
file "/opt/fetch" { source = "script", hosts = htc }
"""
SCRIPT = """\
#!/bin/sh
/usr/bin/id -un >"/run/lock/ran-${0##*/}"
case $0 in */wrapper) exec "$@" ;; esac
"""
USER = "hacfg-drill"
RUNS_AS = {
    "head1": {"ctld-prolog": "slurm"},
    "n1": {"prolog": "root", "epilog": "root", "task-prolog": USER},
    "login1": {"srun-prolog": USER},
    "htc1": {"wrapper": USER, "prepare": USER, "cron": "condor", "fetch": "condor"},
}


def test_scripts_from_windows_are_served_and_run(shop):
    shop.write(drill.HOSTS.read_text(), "hosts.hac")
    (shop.folder / "script").write_bytes(SCRIPT.replace("\n", "\r\n").encode("utf-16"))
    (shop.folder / "more.conf").write_bytes("Epilog=epilog\r\n".encode("utf-8-sig"))
    with drill.running(shop.write(SITE)) as (cluster, runner):
        together(scheduler.run_a_job for scheduler in runner.schedulers)
        drill.named(cluster, "login1").run("srun", "--chdir=/", "true", user=USER)

        def account(host, script):
            return until(
                lambda: host.run("grep", ".", f"/run/lock/ran-{script}"), ANSWER_TIMEOUT
            ).strip()

        for name, scripts in RUNS_AS.items():
            host = drill.named(cluster, name)
            assert {script: account(host, script) for script in scripts} == scripts
