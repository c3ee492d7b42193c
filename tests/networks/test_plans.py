"""What it takes to change an interface, or the network that a scheduler talks on."""

from hacfg.native.effect import Action
from hacfg.plan.change import Kind
from hacfg.plan.rollout.servers import managers
from tests.support.networks import (
    ACCOUNTING,
    BOTH,
    HOSTS,
    LOGIN_LACKS_IT,
    ON_OWN_NETWORKS,
    POOL,
    SLURM,
    TWO_HEADS,
    edited,
)
from tests.support.plans import changes_between, state_of


def changes(before, *edits):
    return {each.name: each for each in changes_between(before, edited(before, *edits))[2]}


def test_another_network_for_the_schedulers_moves_no_host():
    on_ib = HOSTS + BOTH + ACCOUNTING
    on_own = edited(on_ib, ON_OWN_NETWORKS)
    for sides in ((on_own, on_ib), (on_ib, on_own)):
        found = {each.name: each for each in changes_between(*sides)[2]}
        assert {each.kind for each in found.values()} == {Kind.OPTION}
        assert [name for name, each in found.items() if each.danger] == ["NETWORK_INTERFACE"]
        assert found["NETWORK_INTERFACE"].loses_jobs == (sides[0] is on_ib)
        assert found["NETWORK_INTERFACE"].action >= Action.RESTART
        (nodes,) = (need.hosts for need in found["NodeAddr"].needs if need.service == "slurmd")
        assert nodes == {"n1", "n2"}


def test_a_new_address_of_a_nodes_interface():
    found = changes(HOSTS + SLURM, ("10.20.1.[1-2]", "[10.20.1.1, 10.20.1.7]"))
    moved = found["interface ib"]
    assert (moved.old, moved.new, moved.hosts) == ("10.20.1.2", "10.20.1.7", {"n2"})
    assert "running jobs lose" in moved.danger
    assert found["NodeAddr"].action is Action.RECONFIGURE


def test_htcondor_restarts_for_a_new_address_although_no_file_changes():
    (moved,) = changes(HOSTS + POOL, ("10.20.0.9", "10.20.0.8")).values()
    assert [(need.action, need.hosts) for need in moved.needs] == [(Action.RESTART, {"login1"})]


def test_a_controller_moves_only_on_slurms_network():
    assert (
        "controller moves" in changes(HOSTS + SLURM, ("20.0.1 ", "20.0.2 "))["interface ib"].danger
    )
    assert not changes(HOSTS + SLURM, ("10.10.0.1,", "10.10.0.2,"))["address"].danger
    unused = edited(HOSTS + BOTH, ON_OWN_NETWORKS)
    (moved,) = changes(unused, ("20.0.1 ", "20.0.2 ")).values()
    assert (moved.danger, moved.needs) == ("", ())


def test_both_addresses_of_a_node_are_reported():
    found = changes(HOSTS + SLURM, ("10.10.1.", "10.10.2."), ("10.20.1.", "10.20.2."))
    assert found.keys() == {"address", "interface ib", "NodeAddr"}


def test_an_interface_that_goes():
    (gone,) = changes(HOSTS + SLURM, LOGIN_LACKS_IT).values()
    assert (gone.name, gone.old, gone.new) == ("interface ib", "10.20.0.9", None)


def test_a_pool_that_trusts_addresses_cannot_change_its_network_unnoticed():
    on_ib = HOSTS + edited(POOL, ("23.9", "24.0")) + "htcondor { auth = host_based }"
    found = changes_between(edited(on_ib, ON_OWN_NETWORKS), on_ib)[2]
    assert [each.name for each in found if each.loses_jobs] == ["NETWORK_INTERFACE"]


def test_the_primary_is_known_by_its_interface():
    backwards = [(f"{key} = head", f"{key} = head2 + head1") for key in ("managers", "hosts")]
    site = edited(HOSTS + BOTH + ACCOUNTING, TWO_HEADS, *backwards, ("= head,", "= head1,"))
    state = state_of(site)
    assert managers(state) == state.deployment.primary_first("slurmdbd") == ["head2", "head1"]
