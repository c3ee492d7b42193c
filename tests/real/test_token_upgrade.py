"""The changelog's steps, on a running pool whose hosts all hold the token of format version 1."""

from functools import partial

import pytest

from hacfg import keys
from hacfg.drill.errors import Failed
from hacfg.drill.htcondor.steps import HTCondorSteps
from hacfg.drill.retry import JOB_TIMEOUT, until
from hacfg.drill.step_log import StepLog
from hacfg.drill.steps import SleepProcess
from hacfg.keys import tokens
from hacfg.native.secrets import POOL_KEY
from tests.support import drill
from tests.support.sites import ROOT

pytestmark = pytest.mark.live

FROZEN = ROOT / "tests/upgrade"
TOKEN, LOCAL = "/etc/condor/tokens.d/condor", "/etc/condor/condor_config.local"


def roll_out(hosts, path, content_for, mode=0o644):
    for host in hosts:
        host.write(path, content_for(host), mode=mode)
    for host in hosts:
        if "condor" in host.daemons:
            host.run("condor_reconfig")


def test_a_running_pool_gets_its_new_tokens_and_loses_no_job():
    with drill.installed(next(FROZEN.rglob("site.hac"))) as cluster:
        scheduler = HTCondorSteps(cluster, cluster.selection.htcondor, StepLog(drill.NoProgress()))
        pool, worker = scheduler.pool, scheduler.pool.workers[0]
        daemons = [host for host in pool.hosts if "condor" in host.services]
        new = {(h, path): h.read(path).encode() for h in pool.hosts for path in (LOCAL, TOKEN)}
        shared = keys.token(cluster.provisioner.secret(POOL_KEY), "condor@hpc.example.org")
        old_tree = FROZEN / "hpc"
        roll_out(
            pool.hosts, LOCAL, lambda h: (old_tree / f"{h.spec.folder.name}{LOCAL}").read_bytes()
        )
        roll_out(daemons, TOKEN, lambda _: shared, 0o600)
        scheduler.start(pool.hosts)
        scheduler.wait_for_workers(started=[])
        route, sleep = next(r for r in pool.routes if r.host.name == "login1"), SleepProcess(worker)

        def wait_for_the_collectors():
            """One that has just started is empty, and a tool asks whichever it likes."""
            for manager in pool.managers:
                asked = ("condor_q", "-pool", manager.spec.full_name, "-name", "main@")
                until(partial(route.host.run, *asked), JOB_TIMEOUT)

        wait_for_the_collectors()
        route.submit(sleep.command)
        until(sleep.check_running, JOB_TIMEOUT)

        def still_works():
            scheduler.run_a_job()
            sleep.check_running()

        roll_out(pool.hosts, LOCAL, lambda host: new[host, LOCAL])
        still_works()
        roll_out(daemons, TOKEN, lambda host: new[host, TOKEN], 0o600)
        still_works()
        line = f'SEC_TOKEN_REVOCATION_EXPR = jti == "{next(tokens.read(shared)).claims["jti"]}"\n'
        roll_out(pool.hosts, LOCAL, lambda host: new[host, LOCAL] + line.encode())
        for manager in pool.managers:
            manager.run("pkill", "condor_collect")

        def has_joined_as_itself():
            said = worker.run("condor_status", "-autoformat", "AuthenticatedIdentity")
            if set(said.split()) != {"execute.htc@daemons.hpc.example.org"}:
                raise Failed(said)

        until(has_joined_as_itself, JOB_TIMEOUT)
        wait_for_the_collectors()
        still_works()
        worker.write(TOKEN, shared, mode=0o600)
        assert not worker.attempt("condor_ping", "-type", "collector", "ADMINISTRATOR")
