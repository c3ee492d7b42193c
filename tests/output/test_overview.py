"""The generated README: its picture, what stops when something dies, ports and secrets."""

import difflib
import re

import pytest

from hacfg.model.units import format_duration
from hacfg.output.overview.markdown import code
from tests.support.sites import HTCONDOR, ROOT, SLURM, SPECS, TOPOLOGY, compiled_of

QUEUE = """
htcondor {
  queue main { hosts = head, spool = "/shared/q", auth_dir = "/shared/auth", clients = login }
}
"""
LONE_MANAGER = HTCONDOR.replace("managers = head", "managers = head1")


def readme_of(site):
    return compiled_of(site).tree.files["README.md"].decode()


@pytest.fixture
def readme(shop):
    return lambda text: readme_of(shop.write(text))


def rows(text, title):
    """The cells of a section's table, without their markup."""
    section = text.partition(f"## {title}\n")[2].partition("\n## ")[0]
    lines = [re.sub(r"`|\*\*", "", line) for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines[2:]]


def outages(text):
    found, subject = {}, None
    for first, what, how_long in rows(text, "When something dies"):
        subject = first or subject
        found[subject] = f"{found.get(subject, '')}{what}: {how_long}\n"
    return found


def ports(text):
    return {(callers, to, port): why for callers, to, port, why in rows(text, "Ports to open")}


def picture(text):
    return re.search(r"```mermaid\n(.*?)\n```", text, re.DOTALL)[1]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_each_example_has_every_part(spec):
    text = readme_of(spec)
    assert picture(text).startswith("flowchart")
    for title in ("When something dies", "Ports to open", "Secrets to provide", "Folders"):
        assert len({len(row) for row in rows(text, title)}) == 1, title


def test_the_times_and_single_points_of_the_main_example():
    found = outages(readme_of(ROOT / "specs/site.hac"))
    assert re.findall(r"up to (\d+) s", found["master1"]) == ["67", "108", "46"]
    assert [subject for subject in found if "⚠" in subject] == ["⚠ db1", "⚠ the storage clients"]


@pytest.mark.parametrize("version", ["23.0", "25.0"])
@pytest.mark.parametrize("seconds", [30, 45, 55, 60, 90, 120, 200, 290])
def test_no_time_is_longer_than_failover(readme, seconds, version):
    site = SLURM + f'htcondor {{ version = "{version}", managers = head }}' + QUEUE
    text = readme(site.replace("network = lan }", f"network = lan, failover = {seconds}s }}"))
    times = [int(each) for each in re.findall(r"up to (\d+) s", outages(text)["head1"])]
    assert len(times) == 3
    assert max(times) <= seconds


def test_a_slow_takeover_has_the_time_that_its_rule_gives(shop, readme):
    site = SLURM + "slurm { SlurmctldTimeout = 593s }"
    assert format_duration(600) in shop.finding(site).consequence
    assert "up to 10 min" in outages(readme(site))["head1"]


def test_times_follow_the_sites_own_timers(readme):
    timers = "htcondor { HA_SCHEDD_LOCK_HOLD_TIME = 20s, HA_POLL_PERIOD = 3s }"
    assert "up to 23 s" in outages(readme(HTCONDOR + QUEUE + timers))["head2"]


def test_a_backup_that_dies_stops_nothing_unless_it_has_other_work(readme):
    assert outages(readme(HTCONDOR))["head2"].startswith("nothing")
    assert (
        "its own HTCondor queue" in outages(readme(HTCONDOR + "htcondor{submit=head2}"))["⚠ head2"]
    )


def test_without_a_primary_any_manager_may_lead(readme):
    found = outages(readme(HTCONDOR + "htcondor { HAD_USE_PRIMARY = false }"))
    assert "if it has the negotiator" in found["head2"]


@pytest.mark.parametrize(("version", "end"), [("24.11", "never takes"), ("23.02", "kills the")])
def test_unshared_state_gives_no_takeover(readme, version, end):
    site = SLURM.replace("/shared/state", "/var/state").replace("24.11", version)
    assert end in outages(readme(site + 'allow state-not-shared { reason = "x" }'))["⚠ head1"]


def test_an_unshared_spool_gives_no_takeover(readme):
    site = HTCONDOR + QUEUE.replace("/shared/q", "/var/q") + 'allow spool-not-shared {reason="x"}'
    assert "do not share /var/q" in outages(readme(site))["⚠ head2"]


def test_a_backup_that_never_schedules(readme):
    site = SLURM + "slurm { SchedulerParameters = [no_backup_scheduling] }\n"
    text = readme(site + 'allow slurm-backup-never-schedules { reason = "x" }')
    assert "the start of Slurm's jobs: until it is back" in outages(text)["⚠ head1"]


def served_by(hosts):
    return SLURM.replace("login + work }", f"login + work, served_by = {hosts} }}")


def test_storage_dies_with_its_only_server(readme):
    found = outages(readme(served_by("login1")))
    assert "the storage shared" in found["⚠ login1"]
    assert "Slurm's commands" in found["⚠ the storage shared"]
    found = outages(readme(served_by("head1") + 'allow storage-not-redundant { reason = "x" }'))
    assert "/shared/state goes down with it" in found["⚠ head1"]


def test_storage_with_two_servers_is_no_single_point(readme):
    assert "⚠" not in readme(served_by("head"))


def test_a_backup_slurmdbd_is_no_help_if_the_database_dies_too(readme):
    text = readme(SLURM + "slurm { accounting { hosts = head } }")
    assert "Both slurmdbds use the database on it" in outages(text)["⚠ head1"]
    assert ("head", "head1", "3306") in ports(text)


def test_a_database_elsewhere(readme):
    accounting = "slurm { accounting { hosts = head, StorageHost = %s, StoragePort = 3307 } }"
    text = readme(SLURM + accounting % "sql.other.test")
    assert "up to 72 s, until head2 takes over" in outages(text)["head1"]
    assert "⚠ the database sql.other.test" in outages(text)
    assert ("head", "sql.other.test", "3307") in ports(text)
    assert "sacct" in outages(readme(SLURM + accounting % '"10.77.0.9"'))["⚠ login1"]


def test_a_sole_manager_and_submit_hosts(readme):
    found = outages(readme(LONE_MANAGER + "htcondor { submit = login }"))
    assert "matching" in found["⚠ head1"]
    assert "wait for 40 min" in found["⚠ login1"]


def test_another_sites_managers(readme):
    managers = '["cm.other.test:9700"], submit = login'
    text = readme(HTCONDOR.replace("managers = head", f"managers = {managers}"))
    assert "⚠ another site's manager cm.other.test:9700" in outages(text)
    assert ("login, work", "cm.other.test", "9700") in ports(text)
    assert ("the other site's managers", "login", "9618") in ports(text)
    assert "foreign.token" in [row[0] for row in rows(text, "Secrets to provide")]


def test_slurms_ports_are_those_in_effect(readme):
    options = """slurm {
      SlurmctldPort = "7000-7003", SlurmdPort = 7018, SrunPortRange = "60001-63000"
      accounting { hosts = login1, DbdPort = 7019 }
      on n4 { Port = 7100 }
    }"""
    found, everyone = ports(readme(SLURM + options)), "head, login, work"
    assert "slurmdbd calls back" in found[everyone, "head", "7000-7003"]
    assert {(to, port) for _, to, port in found} == {
        ("head", "7000-7003"),
        ("n[1-3]", "7018"),
        ("n4", "7100"),
        ("login", "7019"),
        (everyone, "60001-63000"),
        ("work", "any"),
    }


def test_dynamic_ports_are_owned_up_to(readme):
    assert "SrunPortRange" in ports(readme(SLURM))["head, work", "head, login, work", "any"]
    assert "standby" in ports(readme(HTCONDOR + QUEUE))["head", "head", "any"]
    narrowed = HTCONDOR + QUEUE + "htcondor { LOWPORT = 20000, HIGHPORT = 21000 }"
    assert ("head", "head", "20000-21000") in ports(readme(narrowed))


def test_hosts_that_keep_off_the_shared_port(readme):
    found = ports(readme(LONE_MANAGER + "htcondor { on n1 { USE_SHARED_PORT = false } }"))
    assert {("head1", "n1", "any, also UDP"), ("head1", "n[2-4]", "9618")} <= found.keys()


def test_hosts_behind_ccb_take_no_calls():
    text = readme_of(ROOT / "specs/pool.hac")
    assert not any("worker" in to for _, to, _ in ports(text))
    assert "CCB" in ports(text)["manager, mpi, worker", "manager", "9618"]


def test_windows_has_its_own_dynamic_ports_and_a_credd():
    text = readme_of(ROOT / "specs/windows.hac")
    assert "49152-65535" in text
    assert "Windows passwords" in outages(text)["⚠ head1"]


def test_secrets_have_the_names_that_hacfg_keys_gives_them():
    found = rows(readme_of(ROOT / "specs/site.hac"), "Secrets to provide")
    tokens = ["manager.token", "execute.htc.token"]
    assert [row[0] for row in found] == ["POOL", *tokens, "munge.key", "slurmdbd-password.conf"]


def test_a_sites_text_stays_text_in_the_picture(readme):
    path = r"/a|b `x` <b>\"*s* $$x$$ #1; fa:fa-x %%"
    site = SLURM.replace("work", "end").replace("netend", "network").replace("login", "_graph_")
    text = picture(readme(site + f'storage class {{ path = "{path}", mounted_on = head }}'))
    labels = re.findall(r'"(.*)"', text)
    plain = re.sub(r"#[0-9]+;|</?[bi]>|<br>", "", "".join(labels))
    assert not set(plain) & set('|`<>"*_$#;:%&')
    assert "#36;#36;" not in text
    assert not {"end", "graph"} & set(re.sub(r'".*"', "", text).split())


@pytest.mark.parametrize(
    ("text", "span"), [("a|b", r"`a\|b`"), ("a``b", "``` a``b ```"), ("a\nb", r"`a\nb`")]
)
def test_a_sites_text_stays_text_in_a_table(text, span):
    assert code(text) == span


def test_many_roles_make_a_small_picture(readme):
    racks = [f"rack{number}" for number in range(200)]
    roles = "".join(f"role {name} {{ hosts {name}n[01-20] }}\n" for name in racks)
    text = readme(HTCONDOR + roles + f"htcondor {{ execute += {' + '.join(racks)} }}")
    assert len(picture(text).splitlines()) < 15
    assert "4,000 hosts" in picture(text)
    assert ("head", "HTCondor's execute hosts", "9618") in ports(text)
    assert "rack137" in dict(rows(text, "Who is who"))["HTCondor's execute hosts"]


def test_more_nodes_change_two_lines(shop):
    site = (ROOT / "specs/site.hac").read_text(encoding="utf-8")
    grown = site.replace("001-064", "001-070").replace("1.[1-64]", "1.[1-70]")
    before, after = (readme_of(shop.write(text)).splitlines() for text in (site, grown))
    assert sum(line.startswith("+ ") for line in difflib.ndiff(before, after)) == 2


def test_the_order_of_blocks_changes_nothing(readme):
    lines = TOPOLOGY.splitlines(keepends=True)
    assert readme(SLURM) == readme(SLURM.replace(TOPOLOGY, "".join(reversed(lines))))


def test_a_site_with_no_scheduler(readme):
    assert "Ports to open" not in readme(TOPOLOGY)
    assert "mermaid" not in readme("site t { os = el9 }")
