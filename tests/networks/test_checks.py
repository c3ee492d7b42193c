"""Each mistake with a further network is one finding, and what is sound gets none."""

import pytest

from tests.support.networks import (
    ACCOUNTING,
    BOTH,
    CLOSED,
    HOSTS,
    LOGIN_LACKS_IT,
    N2_LACKS_IT,
    ON_OWN_NETWORKS,
    POOL,
    SLURM,
    edited,
)

CLUSTER = HOSTS + SLURM
OWN_IS_CLOSED = ("10.10.0.0/16", "10.10.0.0/16, inbound = false")
HEAD_LACKS_IT = (", interface ib { address = 10.20.0.1 }", "")
NO_SUBNET = ("subnet = 10.20.0.0/16", "")
DATABASE = "role db { hosts db1 { address = 10.10.0.5 } }\n" + ACCOUNTING.replace("head", "db")

MISTAKES = [
    ("error address-outside-subnet", edited(CLUSTER, ("10.20.0.9", "10.21.0.9"))),
    ("error address-outside-subnet", edited(CLUSTER, ("10.20.0.9", "10.10.0.9"))),
    ("error address-outside-subnet", edited(HOSTS + POOL, ("10.20.0.9", "fd00::9"))),
    ("error address-repeated", edited(CLUSTER, ("10.20.0.9", "10.20.1.2"))),
    ("error address-repeated", edited(CLUSTER, NO_SUBNET, ("10.20.1.[1-2]", "10.10.0.[8-9]"))),
    (
        "error address-repeated",
        edited(
            CLUSTER, NO_SUBNET, ("ib {  }", "ib { inbound = false }"), ("10.20.0.9", "10.10.0.9")
        ),
    ),
    ("error address-is-loopback", edited(CLUSTER, ("10.20.0.9", "127.0.0.1"))),
    ("error interface-on-own-network", CLUSTER + "on login { interface mgmt {} }"),
    ("error unknown-name", CLUSTER + "on login { interface opa {} }"),
    ("error count-mismatch", edited(CLUSTER, ("10.20.1.[1-2]", "10.20.1.[1-3]"))),
    ("error duplicate-name", CLUSTER + "on login { interface ib {}, interface ib {} }"),
    (
        "error duplicate-key",
        CLUSTER + "on n1 + login { interface ib { address = 10.20.5.[1-2] } }\n"
        "on n1 + head { interface ib { address = 10.20.6.[1-2] } }",
    ),
    ("warning subnets-overlap", edited(CLUSTER, ("10.10.0.0/16", "10.0.0.0/8"))),
    ("warning network-without-hosts", edited(CLUSTER, ("= ib,", "= opa,")) + "network opa {}"),
    ("warning interface-without-address", edited(CLUSTER, ("address = 10.20.1.[1-2]", ""))),
    ("warning interface-without-address", edited(HOSTS + POOL, ("address = 10.20.0.1", ""))),
    ("warning host-lacks-network", edited(CLUSTER, LOGIN_LACKS_IT)),
    ("warning host-lacks-network", edited(CLUSTER, HEAD_LACKS_IT)),
    ("error host-lacks-network", edited(CLUSTER + ACCOUNTING, LOGIN_LACKS_IT, CLOSED)),
    ("warning interface-not-chosen", edited(HOSTS + POOL, NO_SUBNET)),
    (
        "warning listens-on-other-network",
        CLUSTER + "slurm { CommunicationParameters = NoInAddrAny }",
    ),
    (
        "error host-unreachable",
        edited(HOSTS + POOL, OWN_IS_CLOSED) + "role far { network = unset, hosts f1 {} }\n"
        "htcondor { clients = far }",
    ),
]
SOUND = [
    edited(HOSTS + BOTH, CLOSED, OWN_IS_CLOSED),
    edited(CLUSTER + DATABASE, CLOSED),
    edited(HOSTS + BOTH, ("address = 10.20.0.9", "")),
    edited(HOSTS + BOTH, ("10.20.0.1", '"head1-ib.t.test"')),
    edited(HOSTS + POOL, CLOSED, N2_LACKS_IT, HEAD_LACKS_IT),
    edited(HOSTS + POOL, NO_SUBNET) + 'htcondor { NETWORK_INTERFACE = "ib0" }',
    # The nodes have only the closed network, which the others reach by their interfaces.
    edited(
        HOSTS + BOTH,
        CLOSED,
        ON_OWN_NETWORKS,
        (N2_LACKS_IT[0], "network = ib, hosts n[1-2] { address = 10.20.1.[1-2] }"),
    ),
    CLUSTER + "on n1 { interface ib { address = 10.20.5.1 } }\n"
    "on work { interface ib { address = 10.20.6.[1-2] } }",
]


@pytest.mark.parametrize(("expected", "site"), MISTAKES, ids=[each[0] for each in MISTAKES])
def test_a_mistake_is_one_finding(shop, expected, site):
    finding = shop.finding(site)
    assert f"{finding.severity} {finding.rule}" == expected


@pytest.mark.parametrize("site", SOUND, ids=range(len(SOUND)))
def test_a_sound_site_gets_no_finding(shop, site):
    shop.build(site)
