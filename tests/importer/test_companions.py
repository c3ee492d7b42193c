"""An imported site has its scripts beside it, and its secrets only by name."""

import shutil

import pytest

import hacfg
from tests.support.command import run
from tests.support.importing import SMALL, differences, import_site, says, write
from tests.support.sites import SLURM

SCRIPT = "#!/bin/sh\nexit 0\n"
LUA = "function slurm_job_submit() return 0 end\nfunction slurm_job_modify() return 0 end\n"
POOL = "CONDOR_HOST = cm.example.org\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\n"
KEY = "k7Qx2mVb9Zr4Tn1Lw8Hs5Yd3Fg6Jc0Pa"


def imported(folder, files):
    result = import_site([write(folder / "live", files)], folder / "site.hac", "24.0", "24.11")
    assert result.builds, result.text
    return result


def shipped(result):
    return {path: file.content.decode() for path, file in result.attachments.items()}


def test_the_site_builds_once_the_copy_is_gone(tmp_path):
    options = "JobSubmitPlugins=lua\nProlog=/etc/slurm/prolog.d/*\nEpilog=/usr/local/sbin/epilog\n"
    files = {
        "etc/slurm/slurm.conf": SMALL + options,
        "etc/slurm/job_submit.lua": LUA,
        "etc/slurm/prolog.d/10-a": SCRIPT,
        "etc/slurm/prolog.d/20-b": SCRIPT,
        "etc/slurm/plugstack.conf": "include /etc/slurm/spank/*.conf\n",
        "etc/slurm/spank/x11.conf": "optional x11.so\n",
        "etc/slurm/notes.txt": "call first\n",
        "usr/local/sbin/epilog": SCRIPT,
    }
    write(tmp_path / "live", files)
    done = run(tmp_path, "import", "live", "-o", "site.hac", "--slurm-version", "24.11")
    assert "no difference" in done.stdout, done.stdout + done.stderr
    assert "no option names them: notes.txt." in done.stdout
    shutil.rmtree(tmp_path / "live")
    write(tmp_path, {"files/prolog.d/30-later": SCRIPT})
    written = hacfg.build(tmp_path / "site.hac", tmp_path / "out").written
    on_nodes = {*files, "etc/slurm/prolog.d/30-later"} - {"etc/slurm/notes.txt"}
    assert {f"compute/{path}" for path in on_nodes} - {*written} == {
        "compute/etc/slurm/job_submit.lua"
    }
    assert "controller/etc/slurm/job_submit.lua" in written
    assert "controller/usr/local/sbin/epilog" not in written


def test_hosts_keep_their_own_copies_and_lend_to_those_that_have_none(tmp_path):
    conf = SMALL + "Prolog=/etc/slurm/prolog\n"
    files = {f"{host}/etc/slurm/slurm.conf": conf for host in ("ctl", "n1", "n2")}
    files |= {"n1/etc/slurm/prolog": SCRIPT, "n2/etc/slurm/prolog": SCRIPT + "# two\n"}
    result = imported(tmp_path, files)
    assert says(result, 'source = "files/prolog" hosts = n[1,3-4]', '"files/prolog-2" hosts = n2')
    assert differences(result) == []


def test_a_loose_script_is_assumed_to_be_the_one_of_that_name(tmp_path):
    result = imported(tmp_path, {"slurm.conf": SMALL + "Prolog=/opt/s/pro.sh\n", "pro.sh": SCRIPT})
    assert shipped(result) == {"files/opt/s/pro.sh": SCRIPT}
    assert "/opt/s/pro.sh is a copy of files/opt/s/pro.sh" in result.assumptions


def test_packages_programs_and_unused_plugins_files_stay_behind(tmp_path):
    files = {
        "etc/slurm/slurm.conf": SMALL + "MailProg=/usr/bin/smail\nEpilog=/opt/epilog\n",
        "etc/slurm/job_submit.lua": LUA,
        "usr/bin/smail": SCRIPT,
        "opt/epilog": "\x7fELF",
    }
    result = imported(tmp_path, files)
    assert shipped(result) == {}
    assert any("job_submit.lua" in note for note in result.notes)


def test_htcondors_map_file_and_entry_point_come_along(tmp_path):
    files = {
        "etc/condor/condor_config.local": POOL + "CERTIFICATE_MAPFILE = /etc/condor/map\n",
        "etc/condor/map": "FS /^(.*)$/ \\1\n",
        "etc/condor-ce/config.d/99-local.conf": "MAX_JOBS_RUNNING = 5\n",
    }
    result = imported(tmp_path, {f"cm.example.org/{path}": text for path, text in files.items()})
    assert set(shipped(result)) == {"files/map", "files/etc/condor-ce/config.d/99-local.conf"}


@pytest.mark.parametrize(
    ("option", "name", "content", "block"),
    [
        ("", "site.keytab", KEY, "{ hosts = controller }"),
        (
            "PrologSlurmctld=/etc/slurm/tell.sh",
            "tell.sh",
            f"#!/bin/sh\nexport API_TOKEN={KEY}\n",
            "{ hosts = controller owner = slurm mode = 0700 }",
        ),
    ],
)
def test_a_secret_is_named_and_never_copied(tmp_path, option, name, content, block):
    files = {"ctl/etc/slurm/slurm.conf": f"{SMALL}{option}\n", f"ctl/etc/slurm/{name}": content}
    result = imported(tmp_path, files)
    assert says(result, f'secret "/etc/slurm/{name}" {block}')
    assert KEY not in repr(result)


def test_a_secret_that_every_user_would_need_is_left_with_a_note(tmp_path):
    script = f"#!/bin/sh\nexport API_TOKEN={KEY}\n"
    result = imported(tmp_path, {"slurm.conf": SMALL + "TaskProlog=/etc/slurm/t\n", "t": script})
    assert any("/etc/slurm/t is not imported" in note for note in result.notes)
    assert KEY not in repr(result)


def test_a_script_that_was_closed_to_users_stays_so(tmp_path):
    write(tmp_path / "live", {"pro": SCRIPT})
    (tmp_path / "live/pro").chmod(0o700)
    result = imported(tmp_path, {"slurm.conf": SMALL + "Prolog=/etc/slurm/pro\n"})
    assert says(result, "hosts = compute mode = 0700")


def test_a_generated_tree_gives_its_blocks_back(tmp_path):
    blocks = """
        file "/opt/motd" { source = "motd", hosts = n[1-2], owner = slurm, mode = 0640 }
        slurm { job_container { BasePath = "/local" } }
        file "/etc/slurm/motd" { source = "motd", hosts = head + work }
        secret "/etc/krb5.keytab" { hosts = head, mode = 0400 }
        for host in [n1, n2] { secret "/etc/own.key" { hosts = host } }
        """
    write(tmp_path, {"a.hac": SLURM + blocks, "motd": "Welcome to the cluster\n"})
    assert hacfg.build(tmp_path / "a.hac", tmp_path / "out").ok
    result = import_site([tmp_path / "out"], tmp_path / "site.hac")
    assert says(
        result,
        'source = "files/opt/motd" hosts = n[1-2] owner = slurm mode = 0640',
        'secret "/etc/krb5.keytab" { hosts = head mode = 0400 }',
        *(f'secret "/etc/own.key" {{ hosts = {host} }}' for host in ("n1", "n2")),
    )
    assert not any("not imported" in note for note in result.notes)
    assert differences(result) == []
