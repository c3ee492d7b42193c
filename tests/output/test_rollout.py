"""What the inventory tells the playbook of each folder."""

import pytest
import yaml

from tests.support.sites import HTCONDOR, SLURM

CONFIGLESS = SLURM.replace("clients = login", "clients = login, configless = true")


def variables(built, folder):
    groups = yaml.safe_load(built.text("inventory.yml"))["all"]["children"]
    return groups[f"hacfg_folder_{folder}"]["vars"]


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
        return variables(shop.build(text), "work")["hacfg_fetches"]

    assert fetched(SLURM) == ""
    assert fetched(CONFIGLESS) == fetched(CONFIGLESS + "munge { on head { threads = 7 } }")
    assert fetched(CONFIGLESS) != fetched(CONFIGLESS.replace("Default = true", "MaxTime = 1h"))


def test_a_file_server_needs_no_mount(shop):
    text = SLURM.replace("head + login + work", "head + login + work, served_by = login")
    shop.write("hello\n", "motd")
    text += 'file "/shared/motd" { source = "motd", hosts = login }\n'
    built = shop.build(text)
    assert variables(built, "login")["hacfg_own_disks"] == [
        {"storage": "/shared", "hosts": ["login1"]}
    ]
    assert variables(built, "head")["hacfg_own_disks"] == []


def test_a_role_cannot_take_the_place_of_the_playbook(shop):
    assert shop.finding(SLURM + "role playbook.yml { hosts x1 }").rule == "file-clash"
