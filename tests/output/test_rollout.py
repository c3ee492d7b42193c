"""The files of a tree that roll it out."""

from tests.support.sites import HTCONDOR, SLURM


def test_the_manifest_has_the_checksums(shop):
    listed = shop.build(SLURM).manifest["files"]
    assert {"inventory.yml", "playbook.yml", "clustershell.yaml"} <= listed.keys()


def test_the_playbook_is_the_same_for_every_site(shop):
    assert shop.build(SLURM).text("playbook.yml") == shop.build(HTCONDOR).text("playbook.yml")


def test_a_file_server_needs_no_mount(shop):
    text = SLURM.replace("head + login + work", "head + login + work, served_by = login")
    folders = shop.build(text).manifest["folders"]
    assert folders["login"]["storage"] == {"/shared": {"not_mounted_on": "login1"}}
    assert folders["head"]["storage"] == {"/shared": {"not_mounted_on": ""}}


def test_a_role_cannot_take_the_place_of_the_playbook(shop):
    assert shop.finding(SLURM + "role playbook.yml { hosts x1 }").rule == "file-clash"
