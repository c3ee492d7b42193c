"""What differs for Slurm and munge, and what it takes. The steps are tested elsewhere."""

import pytest

from hacfg.native.effect import Action
from hacfg.plan.change import Kind
from tests.support.plans import changes_between, changes_of, state_of
from tests.support.repository import Repository
from tests.support.sites import SLURM

NODES = {"n1", "n2", "n3", "n4"}
WAIVER = 'allow derived-option { reason = "test" }\n'
ACCOUNTING = 'accounting {{ hosts = head1, password_file = "/etc/slurm/db.conf", {} }}'


def site(text, release="24.11"):
    waiver = WAIVER if "verbatim" in text and ("Name=" in text) else ""
    return SLURM.replace("24.11", release) + f"slurm {{\n{text}\n}}\n{waiver}"


def changes(before, after, release="24.11"):
    return changes_between(site(before, release), site(after, release))[2]


def edited(old, new, text=SLURM):
    assert old in text
    return changes_between(text, text.replace(old, new))[2]


def shown(found):
    return [(each.name, each.old, each.new) for each in found]


def named(found, name):
    (change,) = (each for each in found if each.name == name)
    return change


def hosts_that(change, action, service):
    return {h for n in change.needs if (n.action, n.service) == (action, service) for h in n.hosts}


def partition(options):
    return f"partition p {{ nodes = n1, {options} }}"


def native(*lines):
    return "verbatim '''\n" + "\n".join(lines) + "\n'''"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("", "JobRequeue = false", ("JobRequeue", "1", "0")),
        ("GroupUpdateForce = false", "", ("GroupUpdateForce", "0", "1")),
        ("", "MaxMemPerNode = 0MiB", ("MaxMemPerNode", None, "0")),
        (
            "MessageTimeout = 20s",
            "MessageTimeout = 20s, UnkillableStepTimeout = 120s",
            ("UnkillableStepTimeout", "100", "120"),
        ),
        (
            partition("AllowGroups = [Lab]"),
            partition("AllowGroups = [lab]"),
            ("AllowGroups", "Lab", "lab"),
        ),
        (partition(""), partition("DisableRootJobs = false"), ("DisableRootJobs", None, "NO")),
        ("Licenses = ['Abc:1']", "Licenses = ['abc:1']", ("Licenses", "Abc:1", "abc:1")),
        (
            "BcastParameters = ['DestDir=/A']",
            "BcastParameters = ['DestDir=/a']",
            ("BcastParameters", "DestDir=/A", "DestDir=/a"),
        ),
        (
            "JobSubmitPlugins = [throttle, logging]",
            "JobSubmitPlugins = [logging, throttle]",
            (
                "JobSubmitPlugins",
                "job_submit/throttle,job_submit/logging",
                "job_submit/logging,job_submit/throttle",
            ),
        ),
        (
            "SuspendExcNodes = 'n1,n2:1'",
            "SuspendExcNodes = 'n2:1,n1'",
            ("SuspendExcNodes", "n1,n2:1", "n2:1,n1"),
        ),
        (native("NodeSet=s Nodes=n1"), native("NodeSet=s Nodes=n2"), ("Nodes", "n1", "n2")),
        (
            native("PartitionName=p Nodes=n1 ExclusiveUser=YES"),
            native("PartitionName=DEFAULT ExclusiveUser=YES", "PartitionName=p Nodes=n1"),
            ("ExclusiveUser", "YES", "NO"),
        ),
        (
            "MaxNodeCount = 9\n" + native("PartitionName=p Nodes=n[1-4]"),
            "MaxNodeCount = 9\n" + native("PartitionName=p Nodes=ALL"),
            ("Nodes", "n[1-4]", "n[1-4],ALL"),
        ),
        (
            native("PartitionName=DEFAULT MaxTime=10", "Include /srv/more.conf"),
            native("PartitionName=DEFAULT MaxTime=20", "Include /srv/more.conf"),
            ("MaxTime", "10", "20"),
        ),
        (
            "on n[1-2] { BcastAddr = [a, b] }",
            "on n[1-2] { BcastAddr = [b, a] }",
            ("BcastAddr", "a,b", "b,a"),
        ),
    ],
)
def test_what_slurm_reads_differently_is_a_change(before, after, expected):
    assert shown(changes(before, after)) == [expected]


@pytest.mark.parametrize(
    ("before", "after", "release"),
    [
        ("", "JobRequeue = true, MinJobAge = 5m, PriorityMaxAge = 7d, TmpFS = '/tmp/'", "24.11"),
        ("", "TreeWidth = 50", "23.02"),
        ("", "TreeWidth = 16, TopologyPlugin = topology/flat, SwitchType = switch/none", "25.05"),
        ("MessageTimeout = 20s", "MessageTimeout = 20s, UnkillableStepTimeout = 100s", "24.11"),
        ("EnforcePartLimits = YES", "EnforcePartLimits = ANY", "24.11"),
        ("PrivateData = [job, usage]", "PrivateData = [usage, jobs]", "24.11"),
        (partition("AllowGroups = [a, b]"), partition("AllowGroups = [b, a]"), "24.11"),
        (native("PartitionName=p MaxTime=0:30"), native("PartitionName=p MaxTime=1"), "24.11"),
        (
            native("PartitionName=p Shared=YES"),
            native("PartitionName=p OverSubscribe=YES"),
            "24.11",
        ),
        (
            "JobContainerType = job_container/tmpfs, PrologFlags = [Contain]",
            "NamespaceType = namespace/tmpfs, PrologFlags = [Contain]",
            "25.11",
        ),
        (
            "SchedulerParameters = [defer, preempt_strict_order]",
            "SchedulerParameters = [defer], PreemptParameters = [strict_order]",
            "24.11",
        ),
        ("TopologyParam = [NoInAddrAny]", "CommunicationParameters += [NoInAddrAny]", "24.11"),
        (
            ACCOUNTING.format("PurgeJobMonths = 6"),
            ACCOUNTING.format("PurgeJobAfter = '6months'"),
            "24.11",
        ),
        (
            "GresTypes = [a, b]\n" + native("NodeName=n9 Gres=a:1,b:1k"),
            "GresTypes = [b, a]\n" + native("NodeName=n9 Gres=b:1024,a"),
            "24.11",
        ),
        ("", "cgroup { MaxRAMPercent = 100.0 }", "24.11"),
    ],
)
def test_what_slurm_reads_the_same_is_none(before, after, release):
    old, new, found = changes_between(site(before, release), site(after, release))
    assert old.hosts["head1"].files != new.hosts["head1"].files
    assert found == []


def test_a_flag_that_is_added_under_its_old_name_is_a_change():
    found = changes("", "SchedulerParameters = [preempt_strict_order]")
    assert [each.name for each in found] == ["SchedulerParameters"]


def test_an_include_that_is_out_of_sight_is_a_change_of_unknown_effect():
    (change,) = changes("", native("Include /etc/slurm/more.conf"))
    assert (change.is_certain, change.old) == (False, None)
    assert "/etc/slurm/more.conf" in change.new


def test_braces_in_a_path_are_text(tmp_path):
    change = named(edited("/shared/state", "/shared/{{x}}"), "StateSaveLocation")
    assert change.new == "/shared/{{x}}"
    assert "empty queue" in change.danger
    repository = Repository(tmp_path, SLURM.replace("/shared/state", "/shared/{{x}}"))
    assert not repository.plan("--against=generated/t/head/etc/slurm").changes


GPUS = SLURM.replace("memory = 8GiB", "memory = 8GiB, gpu a100 { count = 2 }")
SWITCHED = GPUS.replace("10.77.1.[1-4]", "10.77.1.[1-4], switch = leaf")


@pytest.mark.parametrize(
    ("new", "drains"),
    [
        ("gpu a100 { count = 2 }, gpu t4 { devices = '/dev/nvidia2' }", True),
        ("gpu a100 { count = 3 }", True),
        ("gpu h100 { count = 2 }", True),
        ("gpu a100 { devices = '/dev/nvidia[1-2]' }", True),
        ("gpu a100 { count = 2 }, gres scratch { count = 5 }", False),
    ],
)
def test_a_node_is_drained_if_its_devices_of_one_name_change(new, drains):
    found = edited("gpu a100 { count = 2 }", new, GPUS)
    drained = {host for each in found for host in hosts_that(each, Action.DRAIN, "slurmd")}
    assert found
    assert drained == (NODES if drains else set())


def test_a_moved_munge_socket_drains_every_node():
    found = changes_between(SLURM, SLURM + 'munge { socket = "/run/munge/other" }')[2]
    for change in (named(found, "--socket"), named(found, "AuthInfo")):
        assert hosts_that(change, Action.DRAIN, "slurmd") == NODES
        assert hosts_that(change, Action.RESTART, "slurmctld") == {"head1", "head2"}


def test_other_options_of_munge_leave_jobs_alone():
    assert named(changes("", "AuthInfo = ['ttl=600']"), "AuthInfo").action is Action.RESTART
    (change,) = changes_between(SLURM, SLURM + "munge { threads = 7 }")[2]
    assert {(need.action, need.service) for need in change.needs} == {(Action.RESTART, "munge")}


@pytest.mark.parametrize("text", ["on n2 { State = DOWN }", native("DownNodes=n2 Reason=fan")])
def test_a_node_that_the_file_sets_down_is_drained_first(text):
    (change,) = changes("", text)
    assert hosts_that(change, Action.DRAIN, "slurmd") == {"n2"}


CONTAINED = "PrologFlags = [Contain]"


@pytest.mark.parametrize(
    ("before", "after", "name", "in_waves"),
    [
        ("", "ProctrackType = proctrack/linuxproc", "ProctrackType", True),
        (
            "configless = true",
            "configless = true, ProctrackType = proctrack/linuxproc",
            "ProctrackType",
            False,
        ),
        (
            CONTAINED,
            f"{CONTAINED}, JobContainerType = job_container/tmpfs",
            "JobContainerType",
            True,
        ),
        (
            "PrologFlags = unset",
            f"{CONTAINED}, JobContainerType = job_container/tmpfs",
            "JobContainerType",
            False,
        ),
        ("", "SlurmdPort = 7000", "SlurmdPort", False),
    ],
)
def test_nodes_drain_in_waves_only_if_the_controller_can_wait(before, after, name, in_waves):
    change = named(changes(before, after), name)
    assert hosts_that(change, Action.DRAIN, "slurmd") == NODES
    assert bool(hosts_that(change, Action.RESTART, "slurmctld")) != in_waves


def test_nodes_that_get_another_rank_are_drained():
    text = SLURM.replace(
        "hosts n[1-4] { address = 10.77.1.[1-4] }",
        "hosts n[1-2] { switch = a }, hosts n[3-4] { switch = b }",
    )
    text += "slurm { switch top { switches = [a, b] } }\n"
    swap = "switch = a }, hosts n[3-4] { switch = b", "switch = b }, hosts n[3-4] { switch = a"
    assert {each.action for each in edited(*swap, text)} == {Action.RECONFIGURE}
    ranked = edited(*swap, text + "slurm { TopologyParam = [SwitchAsNodeRank] }")
    assert hosts_that(named(ranked, "order of nodes"), Action.DRAIN, "slurmd") == NODES


class TestFilesEditedByHand:
    @pytest.mark.parametrize(
        ("name", "before", "after", "option"),
        [
            ("gres.conf", "Name=bw Count=5", "Name=bw Count=5\nName=bw Count=5", "Name"),
            (
                "gres.conf",
                "Name=nic File=/dev/a\nName=nic File=/dev/b",
                "Name=nic File=/dev/b\nName=nic File=/dev/a",
                "Name",
            ),
            (
                "gres.conf",
                "AutoDetect=nvml",
                "AutoDetect=nvml\nNodeName=n1 AutoDetect=off",
                "AutoDetect",
            ),
            ("gres.conf", "", "Novel=1", "Novel"),
            ("topology.conf", "BlockSizes=2", "BlockSizes=4", "BlockSizes"),
            (
                "topology.conf",
                "BlockName=a Nodes=n1\nBlockName=b Nodes=n2",
                "BlockName=b Nodes=n2\nBlockName=a Nodes=n1",
                "BlockName",
            ),
            ("topology.conf", "RingName=r Nodes=n1,n2,n3", "RingName=r Nodes=n2,n1,n3", "Nodes"),
        ],
    )
    def test_a_change(self, name, before, after, option):
        states = (state_of(SWITCHED, {name: text}) for text in (before, after))
        assert [each.name for each in changes_of(*states)] == [option]

    def test_gpus_may_be_listed_in_any_way(self):
        texts = "Name=gpu File=/dev/g[0-1]", "Name=gpu File=/dev/g1\nName=gpu File=/dev/g0"
        assert changes_of(*(state_of(GPUS, {"gres.conf": text}) for text in texts)) == []


class TestUpgrades:
    def listed(self, old, new, text=""):
        found = changes_between(site(text, old), site(text, new))[2]
        return {each.name: each for each in found if each.kind is Kind.DEFAULT}

    def test_a_default_is_listed_unless_the_site_sets_the_option(self):
        change = self.listed("23.02", "23.11")["TreeWidth"]
        assert (change.old, change.new, change.needs) == ("50", "16", ())
        assert "TreeWidth" not in self.listed("23.02", "23.11", "TreeWidth = 50")

    def test_a_default_that_is_pinned_with_the_upgrade_is_no_change(self):
        found = changes_between(site("", "23.02"), site("TreeWidth = 50", "23.11"))[2]
        assert "TreeWidth" not in [each.name for each in found]

    def test_a_default_that_follows_from_another_option(self):
        assert "UnkillableStepTimeout" not in self.listed("23.11", "24.05")
        change = self.listed("23.11", "24.05", "MessageTimeout = 30s")["UnkillableStepTimeout"]
        assert (change.old, change.new) == ("60", "150")

    def test_another_default_select_plugin_loses_jobs_as_the_controller_upgrades(self):
        text = "SelectType = unset, SelectTypeParameters = unset, DefMemPerCPU = 1MiB"
        change = self.listed("23.02", "23.11", text)["SelectType"]
        assert (change.action, change.loses_jobs) == (Action.DRAIN, True)
        late_nodes = site(text, "23.11") + 'on work { slurm_version = "23.02" }'
        found = changes_between(late_nodes, site(text, "23.11"))[2]
        assert not any(each.danger for each in found)
        assert named(found, "TreeWidth").hosts == NODES

    def test_behaviour_is_listed_only_where_the_site_uses_it(self):
        subject = "the batch script in a job's completion record"
        used = "JobCompType = jobcomp/elasticsearch, JobCompLoc = 'http://search.t.test/jobs'"
        assert subject not in self.listed("24.11", "25.05")
        assert self.listed("24.11", "25.05", used)[subject].hosts == {"head1", "head2"}
        assert subject not in self.listed("25.05", "25.11", used)

    def test_an_option_that_the_new_release_ignores(self):
        change = self.listed("24.11", "25.05", "GetEnvTimeout = 9s")["GetEnvTimeout"]
        assert (change.old, change.new) == ("read", "ignored")
