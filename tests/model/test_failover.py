"""What drills showed of the timers and rights that hacfg writes."""

import pytest

from hacfg.model.failover import Timers, election_time
from tests.support.sites import HTCONDOR, QUEUE, SLURM

ACCOUNTING = 'slurm { accounting { hosts = head, password_file = "/p", %s } }'
HA_CONF = "head/etc/condor/config.d/ha.conf"


def with_failover(site, time):
    return site.replace("network = lan }", f"network = lan, failover = {time} }}", 1)


@pytest.mark.parametrize("managers", [2, 3, 4])
def test_a_new_negotiator_has_time_for_every_dead_peer_that_it_can_meet(managers):
    for failover in range(election_time(managers), 900):
        timers = Timers(failover)
        election = election_time(managers, timers.had_timeout(managers))
        meets_dead_schedd = sum(timers.lock(managers)) >= election * 2 / 3
        waits = 30 * meets_dead_schedd + 20 * timers.can_wait_for_a_dead_collector(managers)
        assert election + waits <= failover
        assert min(timers.lock(managers)) >= 1


@pytest.mark.parametrize(
    ("failover", "version", "is_off"),
    [("40s", "24.0", True), ("40s", "25.0", False), ("1m", "24.0", False)],
)
def test_accounting_ads_are_given_up_only_where_they_would_make_it_late(
    shop, failover, version, is_off
):
    built = shop.build(with_failover(HTCONDOR, failover).replace("24.0", version))
    assert ("NEGOTIATOR_ADVERTISE_ACCOUNTING = FALSE" in built.lines(HA_CONF)) == is_off


@pytest.mark.parametrize(
    "line",
    [
        "SCHEDD.ENABLE_IPV4 = FALSE",
        "NEGOTIATOR.COLLECTOR_HOST = $(FULL_HOSTNAME):$(SHARED_PORT_PORT), $(HAD_LIST)",
        "SCHEDD.COLLECTOR_HOST = $(FULL_HOSTNAME):$(SHARED_PORT_PORT), $(HAD_LIST)",
    ],
)
def test_a_pool_without_ipv4_gets_round_what_assumes_it(shop, line):
    site = """
        site t { domain = "t.test", os = debian13, network = lan }
        network lan { subnet = fd00::/64 }
        role head { hosts head[1-2] {} }
        storage shared { path = "/shared", mounted_on = head }
        htcondor { version = "24.0", managers = head, execute = head }
    """
    assert line in shop.build(site + QUEUE).lines(HA_CONF)
    mixed = site + QUEUE + "role old { network = v4, hosts o1 {} }\nhtcondor { execute += old }\n"
    assert line not in shop.build(mixed + "network v4 { subnet = 10.0.0.0/24 }").lines(HA_CONF)


def test_only_a_queue_on_the_managers_gets_the_shorter_lock(shop):
    site = with_failover(HTCONDOR + QUEUE, "1m")
    assert "HA_LOCK_HOLD_TIME = 15" in shop.build(site).lines(HA_CONF)
    apart = site.replace("managers = head", "managers = cm") + "role cm { hosts cm[1-2] {} }"
    assert "HA_LOCK_HOLD_TIME = 30" in shop.build(apart).lines(HA_CONF)


@pytest.mark.parametrize(
    ("own", "flags"),
    [
        ("CommitDelay = 1s", "keepalivetime=4,keepaliveinterval=4,keepaliveprobes=3"),
        (
            'CommunicationParameters = ["keepalivetime=9"]',
            "keepaliveinterval=4,keepaliveprobes=3,keepalivetime=9",
        ),
    ],
)
def test_a_backup_slurmdbd_notices_a_dead_host_in_time(shop, own, flags):
    site = with_failover(SLURM, "64s") + ACCOUNTING % f'StorageHost = "sql", {own}'
    assert f"CommunicationParameters={flags}" in shop.build(site).lines(
        "head/etc/slurm/slurmdbd.conf"
    )
