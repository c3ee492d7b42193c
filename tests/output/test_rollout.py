"""What the inventory tells the playbook of each folder."""

import pytest
import yaml

from tests.support.sites import HTCONDOR, SLURM

CONFIGLESS = SLURM.replace("clients = login", "clients = login, configless = true")
MORE = "role more { hardware = std, hosts m1 { address = 10.77.2.1 } }"


def variables(built, folder):
    groups = yaml.safe_load(built.text("inventory.yml"))["all"]["children"]
    return groups[f"hacfg_folder_{folder}"]["vars"]


def site_wide(built):
    return yaml.safe_load(built.text("inventory.yml"))["all"]["children"]["hacfg_hosts"]["vars"]


def test_the_manifest_has_the_checksums(shop):
    listed = shop.build(SLURM).manifest["files"]
    assert {"inventory.yml", "playbook.yml", "clustershell.yaml"} <= listed.keys()


def test_the_playbook_is_the_same_for_every_site(shop):
    assert shop.build(SLURM).text("playbook.yml") == shop.build(HTCONDOR).text("playbook.yml")


@pytest.mark.parametrize(
    ("folder", "path", "steps"),
    [
        ("head", "/etc/slurm/slurm.conf", ["restart-slurmctld"]),
        ("login", "/etc/slurm/slurm.conf", []),
        ("work", "/etc/sysconfig/slurmd", ["restart-slurmd"]),
        (
            "head",
            "/etc/systemd/system/munge.service.d/hacfg.conf",
            ["daemon-reload", "restart-munge"],
        ),
        ("head", "/etc/sysctl.d/60-hacfg-munge.conf", ["sysctl", "restart-munge"]),
    ],
)
def test_what_follows_a_changed_file(shop, folder, path, steps):
    files = variables(shop.build(CONFIGLESS.replace("debian13", "el8")), folder)["hacfg_files"]
    assert [file["then"] for file in files if file["path"] == path] == [steps]


def test_a_configless_node_learns_of_a_change_to_what_it_fetches_only(shop):
    def fetched(text):
        built = shop.build(text)
        assert not variables(built, "head")["hacfg_configless"]
        assert variables(built, "work")["hacfg_configless"] == ("configless" in text)
        return site_wide(built)["hacfg_served"]

    assert fetched(SLURM) == ""
    assert fetched(CONFIGLESS) == fetched(CONFIGLESS + "munge { on head { threads = 7 } }")
    assert fetched(CONFIGLESS) != fetched(CONFIGLESS.replace("Default = true", "MaxTime = 1h"))


def test_a_file_server_needs_no_mount(shop):
    text = SLURM.replace("head + login + work", "head + login + work, served_by = login")
    shop.write("hello\n", "motd")
    text += 'file "/shared/motd" { source = "motd", hosts = login }\n'
    built = shop.build(text)
    assert site_wide(built)["hacfg_own_disks"] == [{"storage": "/shared", "hosts": ["login1"]}]


def test_folders_share_equal_lists(shop):
    built = shop.build(SLURM.replace("nodes = work", "nodes = work + more") + MORE)
    assert "hacfg_files: *more_files\n" in built.text("inventory.yml")
    assert variables(built, "work") == variables(built, "more") | {"hacfg_folder": "work"}


def test_a_manager_is_asked_on_the_port_that_its_collector_has(shop):
    built = shop.build(HTCONDOR + "htcondor { port = 9700 }")
    assert site_wide(built)["hacfg_collectors"]["head2"] == "10.77.0.2:9700"


def test_the_playbook_names_only_the_services_that_have_a_play_of_their_own(shop):
    """Any other row of the tables of services is activated with slurmd."""
    plays = yaml.safe_load(shop.build(SLURM).text("playbook.yml"))
    chosen = [play["vars"]["services"] for play in plays if "services" in play.get("vars", {})]
    (rest,) = (each for each in chosen if isinstance(each, str))
    own = list(dict.fromkeys(name for each in chosen if each != rest for name in each))
    assert f"hacfg_services | reject('in', {own})" in rest


def test_a_role_cannot_take_the_place_of_the_playbook(shop):
    assert shop.finding(SLURM + "role playbook.yml { hosts x1 }").rule == "file-clash"
