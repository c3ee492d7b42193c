"""What a drill decides before it boots anything."""

import os
from datetime import UTC, datetime
from threading import Event
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hacfg.cli import main
from hacfg.drill import drill, rootfs_check
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.htcondor.pool import BootedPool
from hacfg.drill.log_excerpts import LogLine, error_lines, recent
from hacfg.drill.overlay import FOLDER
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import select_hosts
from hacfg.drill.slurm.overlay import overlay_for
from hacfg.drill.slurm.steps import SlurmSteps
from hacfg.drill.slurm.unsupported import InstalledSlurm
from hacfg.drill.step_log import StepLog
from hacfg.model.version import Version
from hacfg.slurm.services import SERVICES, SlurmService
from tests.support.drill import NoProgress, built_site
from tests.support.sites import HTCONDOR, ROOT, SLURM

OTHER_PLUGINS = (
    "sched_backfill",
    "priority_multifactor",
    "select_cons_tres",
    "jobacct_gather_cgroup",
    "accounting_storage_slurmdbd",
    "accounting_storage_mysql",
)


def booted(site):
    return {host.name: host for host in select_hosts(built_site(site)).hosts}


@pytest.mark.parametrize(
    ("site", "hosts"),
    [
        ("site", "db1 master1 master2 node001 node002 gpu01 login1 htc01"),
        ("pool", "cm1 cm2 mpi01 mpi02 worker-1"),
        ("campus", "ctl1 ctl2 login1 r01n01 r01n02 r49n01"),
    ],
)
def test_it_boots_every_server_and_one_of_each_kind(site, hosts):
    assert set(booted(ROOT / f"specs/{site}.hac")) == set(hosts.split())


def test_nodes_that_are_out_of_service_are_not_the_only_sample(shop):
    site = shop.write(SLURM + "slurm { on n[1-2] { State = DRAIN } }")
    assert {"n3", "n4"} <= booted(site).keys()


def test_hosts_without_an_address_get_a_free_one_of_their_network(shop):
    more = "role more { hosts m1 {} }\nrole far { dynamic = true }\n"
    hosts = booted(shop.write(HTCONDOR + more + "htcondor { submit = more, clients = far }"))
    assert [str(hosts[name].address) for name in ("m1", "far-1")] == ["10.77.0.3", "10.77.0.4"]


def test_a_database_server_outside_the_site_is_booted_too(shop):
    accounting = 'accounting { hosts = head, password_file = "/p", StorageHost = "sql.t.test" }'
    selection = select_hosts(built_site(shop.write(SLURM + f"slurm {{ {accounting} }}")))
    (server,) = selection.databases
    assert server in selection.hosts
    assert f"{server.address} sql.t.test\n" in selection.addresses.as_hosts_file()


@pytest.mark.parametrize(
    "server", ["localhost", "127.0.0.1", "127.0.1.1", "::1", "localhost.localdomain", "localhost4"]
)
def test_a_database_on_the_loopback_is_on_the_accounting_host_itself(shop, server):
    accounting = f'accounting {{ hosts = head, password_file = "/p", StorageHost = "{server}" }}'
    built = built_site(shop.write(SLURM + f"slurm {{ {accounting} }}"))
    selection = select_hosts(built)
    assert [host.name for host in selection.databases] == list(built.site.slurm.accounting.own)
    assert selection.addresses.find(server).is_loopback


def test_the_overlay_keeps_the_sites_flags_and_sets_no_timer_or_security(shop):
    site = shop.write(SLURM + "slurm { SlurmdParameters = [shutdown_on_reboot] }")
    overlay = overlay_for(built_site(site), booted(site)["n1"], ["n1"])
    assert overlay.files[f"{FOLDER}/slurm.conf"].splitlines() == [
        "Include generated.conf",
        "SlurmdParameters=shutdown_on_reboot,config_overrides",
        "ProctrackType=proctrack/linuxproc",
        "TaskPlugin=task/none",
    ]


def overlay_on_2411(site, host):
    build = InstalledSlurm(Version("24.11.5"), {"auth_munge", "cred_munge", *OTHER_PLUGINS})
    return overlay_for(built_site(site), booted(site)[host], ["n1"], build)


@pytest.mark.parametrize(
    ("option", "line"),
    [
        ("PrologFlags = [X11]", "ProctrackType=proctrack/pgid"),
        ("TaskPluginParam = [OOMKillStep]", "TaskPluginParam=None"),
    ],
)
def test_the_overlay_does_not_clash_with_what_needs_cgroups(shop, option, line):
    overlay = overlay_on_2411(shop.write(SLURM + f"slurm {{ {option} }}"), "n1")
    assert line in overlay.files[f"{FOLDER}/slurm.conf"].splitlines()
    assert not overlay.copies


@pytest.mark.parametrize("host", ["head1", "n1", "login1"])
def test_what_the_roots_slurm_lacks_is_left_out_of_a_copy(shop, host):
    more = """slurm {
      MetricsType = metrics/openmetrics, DebugFlags = [Metrics, Gres]
      AcctGatherEnergyType = acct_gather_energy/ipmi, on n1 { Topology = "a:b", Weight = 7 }
    }"""
    overlay = overlay_on_2411(shop.write(SLURM.replace("24.11", "25.11") + more), host)
    copy = overlay.copies[overlay.for_commands["SLURM_CONF"]]
    assert set(copy.without) == {
        "AcctGatherEnergyType=acct_gather_energy/ipmi",
        "DebugFlags=Metrics",
        "MetricsType",
        "Topology",
    }
    assert {"DebugFlags=Gres", "Weight=7", "SlurmctldTimeout=150"} <= set(copy.text.split())
    assert not any(word in copy.text for word in ("Metrics", "ipmi", "a:b"))


def test_the_copy_of_slurmdbd_conf_is_as_private_as_the_original(shop):
    more = 'slurm { accounting { hosts = login, password_file = "/p", MaxPurgeLimit = 9 } }'
    overlay = overlay_on_2411(shop.write(SLURM.replace("24.11", "25.11") + more), "login1")
    copy = overlay.copies[f"{FOLDER}/slurmdbd.conf"]
    assert (copy.owner, copy.mode, "MaxPurgeLimit" in copy.text) == ("slurm", 0o600, False)


def test_security_that_the_root_lacks_is_never_left_out(shop):
    site = shop.write(SLURM + "slurm { AuthAltTypes = [auth/jwt] }")
    with pytest.raises(DrillSetupError, match="lacks `AuthAltTypes=auth/jwt`"):
        overlay_on_2411(site, "head1")


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("MaxTime = 5m", {"minutes": 5, "spans_nodes": True, "qos": None}),
        ("MaxNodes = 1", {"minutes": 120, "spans_nodes": False}),
        ("DenyQos = [Normal]", {"qos": "drill"}),
        ("AllocNodes = login", {"partition": "all"}),
        ("AllocNodes = head", None),
        ("MinNodes = 2", None),
    ],
)
def test_a_job_keeps_to_the_limits_of_its_partition(shop, options, wanted):
    accounting = 'slurm { accounting { hosts = head1, password_file = "/p" } }'
    site = shop.write(SLURM.replace("Default = true", options) + accounting)
    access = built_site(site).slurm_access.get("n1")
    assert (access and {key: getattr(access, key) for key in wanted}) == wanted


def test_a_partition_with_time_for_a_failover_comes_before_the_default(shop):
    site = SLURM.replace("Default = true", "Default = true, MaxTime = 2m")
    site = shop.write(site + "slurm { partition long { nodes = work } }")
    assert built_site(site).slurm_access["n1"].partition == "long"


def test_a_busy_machine_is_not_shown_as_the_cause_of_a_failure():
    busy = "slurmctld: error: High latency for 1000 calls to gettimeofday(): 2073 microseconds"
    cause = "slurmctld: error: Error binding slurm stream socket: Address already in use"
    host = Mock()
    host.attempt.side_effect = [Mock(output="/slurmctld.log"), Mock(output=f"{busy}\n{cause}")]
    assert [line.text for line in error_lines([(host, "/s*.log")])] == [cause]


def test_errors_from_an_earlier_phase_are_shown_only_if_there_are_no_others():
    texts = ("03/04/26 10:00:00 failed", "03/04/26 10:05:00 failed", "slurmd: error: undated")
    lines = [LogLine("n1", "log", text) for text in texts]
    moment = datetime(2026, 3, 4, 10, 1, tzinfo=UTC)
    assert recent(moment, lines) == lines[1:]
    assert recent(moment, lines[:1]) == lines[:1]


def test_no_step_waits_on_a_host_while_the_other_scheduler_is_starting_there():
    host, waiting, overlaps = Mock(services=(), pid=1), Event(), []
    host.name = "head1"
    service = Mock(hosts=[host], needs=[], startup=0, **{"active_hosts.return_value": [host]})
    service.survivors = [host]
    quick = SimpleNamespace(
        services=[service], start=Mock(), wait_for_workers=lambda _: waiting.set()
    )
    slow = SimpleNamespace(services=[], start=lambda _: overlaps.append(waiting.wait(0.5)))
    cluster = Mock(hosts=[host], selection=Mock(slurm=None, htcondor=None))
    runner = DrillRunner(cluster, StepLog(NoProgress()))
    runner.schedulers = [slow, quick]
    runner.boot()
    assert waiting.is_set()
    assert overlaps == [False]


def test_every_service_in_the_table_starts_on_its_hosts_in_order(monkeypatch):
    monkeypatch.setitem(SERVICES, "newd", SlurmService(name="newd", duty="new"))
    started = []
    hosts = [
        Mock(services=services, daemons=daemons, start=started.append)
        for services, daemons in (
            (["newd", "slurmd"], []),
            (["slurmdbd", "slurmctld"], ["slurmdbd"]),
        )
    ]
    SlurmSteps._start_daemons(hosts)
    assert started == ["slurmctld", "slurmd", "newd"]


def test_a_daemon_is_called_on_the_port_that_its_config_gives(shop):
    own_port = 'STARTD_ARGS = "-port 9700", STARTD_USE_SHARED_PORT = false'
    built = built_site(shop.write(HTCONDOR + f"htcondor {{ on n1 {{ {own_port} }} }}"))
    hosts = {spec.name: SimpleNamespace(spec=spec) for spec in select_hosts(built).hosts}
    pool = SimpleNamespace(_duties=built.htcondor)
    assert [BootedPool.port(pool, hosts[name], "STARTD") for name in ("n1", "n2")] == [9700, 9618]


def test_it_names_the_windows_hosts_that_it_leaves_out(shop):
    selection = select_hosts(built_site(shop.write(HTCONDOR + "on n[3-4] { os = windows }")))
    assert selection.notes == ["cannot boot Windows hosts: n3 and n4"]
    assert [host.name for host in selection.hosts] == ["head1", "head2", "n1"]


def test_a_site_of_only_windows_hosts_is_refused():
    with pytest.raises(DrillSetupError, match="its managers are on Windows"):
        drill(built_site(ROOT / "specs/windows.hac"), NoProgress())


@pytest.mark.parametrize(
    ("release", "notes"),
    [
        ("1:24.0.7-1", []),
        ("23.9.6+dfsg-2", ["the hosts run HTCondor 23.9.6, where the site has 24.0"]),
    ],
)
def test_it_says_when_the_root_has_another_release(shop, release, notes):
    assert compared(shop, HTCONDOR, release) == notes


def compared(shop, site, release, others=("systemd",)):
    entry = "Package: {}\nStatus: install ok installed\nVersion: {}\n\n"
    status = "".join(entry.format(name, release) for name in ("condor", *others))
    shop.write(status, "root/var/lib/dpkg/status")
    built = built_site(shop.write(site))
    return rootfs_check.compare(shop.folder / "root", built, select_hosts(built))


def test_a_root_without_systemd_is_refused(shop):
    with pytest.raises(DrillSetupError, match="lacks systemd, which boots the hosts"):
        compared(shop, HTCONDOR, "24.0.7-1", others=())


def test_a_service_needs_only_its_unit_in_the_root(shop):
    shop.write("", "root/lib/systemd/system/slurmd.service")
    with pytest.raises(DrillSetupError, match=r"needs: munge, slurm-client and slurmctld$"):
        compared(shop, SLURM, "24.0.7-1")


def test_a_metaknob_that_would_stop_the_roots_htcondor_is_not_blamed_on_the_site(shop):
    site = (
        HTCONDOR.replace("24.0", "25.0")
        + 'htcondor { use "FEATURE:DefaultCheckpointDestination(x)" }'
    )
    assert compared(shop, site, "25.0.1-1") == []
    with pytest.raises(
        DrillSetupError, match="would stop at `use FEATURE:DefaultCheckpointDestination`"
    ):
        compared(shop, site, "23.9.6-1")


def test_an_ordinary_user_is_told_to_use_root(monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert main(["drill", str(ROOT / "specs/site.hac")]) == 2
    assert capsys.readouterr().err.startswith("hacfg: a drill needs root")


@pytest.mark.parametrize(("text", "status"), [(SLURM.replace("/shared/", "/var/"), 1), (None, 2)])
def test_a_site_that_does_not_build_boots_nothing(shop, monkeypatch, capsys, text, status):
    monkeypatch.setattr("hacfg.drill.hosts.namespaces.check_privileges", lambda: None)
    assert main(["drill", str(shop.write(text) if text else shop.site)]) == status
    assert capsys.readouterr().err.startswith("error[")


def test_a_secret_in_a_daemons_log_is_not_shown():
    host, line = Mock(), "slurmctld: error: cannot reach http://me:Zq7xW2kLp9@es:9200/"
    host.attempt.side_effect = [Mock(output="/slurmctld.log"), Mock(output=line)]
    (shown,) = error_lines([(host, "/s*.log")])
    assert ("cannot reach" in shown.text, "Zq7xW2" in shown.text) == (True, False)
