"""`hacfg keys`: what it makes, what it leaves alone, and where it refuses to."""

import errno
import os
import re
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import jwt
import pytest

from hacfg.cli import main
from hacfg.keys import Trust, provide, rotate, token, tokens
from hacfg.output.listing import read_manifest
from tests.support.command import run
from tests.support.sites import HTCONDOR, ROOT, SLURM, SPECS, TOPOLOGY

BOTH = (
    SLURM
    + 'slurm { accounting { hosts = head1, password_file = "/etc/slurm/db.conf" } }\n'
    + 'htcondor { version = "24.0", managers = head, execute = login }\n'
)
FOREIGN = HTCONDOR.replace("managers = head", 'managers = ["cm.other.test"]')
MODES = {"munge.key": 0o400, "slurmdbd-password.conf": 0o600, "POOL": 0o600}
MODES |= {"manager.token": 0o600, "execute.login.token": 0o600}
TRUST = Trust(("t.test",))
KEY = b"only for tests, not a key"


class Admin:
    def __init__(self, shop, capsys):
        self.shop, self.capsys, self.folder = shop, capsys, shop.folder / "keys"

    def keys(self, site=BOTH, folder="keys", rotate=()):
        self.shop.write(site)
        status = main(
            ["keys", "site.hac", "--dir", str(folder), *(f"--rotate={k}" for k in rotate)]
        )
        self.out, self.err = self.capsys.readouterr()
        return status

    def put(self, name, content, mode=0o600):
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (self.folder / name).write_bytes(content)
        (self.folder / name).chmod(mode)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def snapshot(self):
        return {
            path.name: (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns)
            for path in self.folder.iterdir()
            if path.name != "previous"
        }

    def tokens(self):
        return list(tokens.read(self.read("manager.token")))

    def token_fits_key(self):
        return self.tokens()[0].is_signed_with(self.read("POOL"), TRUST)


@pytest.fixture
def admin(shop, capsys, monkeypatch):
    monkeypatch.chdir(shop.folder)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Admin(shop, capsys)


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


# What is made


@pytest.mark.parametrize("umask", [0, 0o022, 0o777], ids=oct)
def test_modes_are_the_manifests_whatever_the_umask(admin, umask):
    admin.shop.write(BOTH)
    before = os.umask(umask)
    try:
        assert admin.keys(folder="new/keys") == 0
    finally:
        os.umask(before)
    assert {path.name: mode(path) for path in Path("new/keys").iterdir()} == MODES
    assert mode(Path("new")) == mode(Path("new/keys")) == 0o700


def test_the_output_says_where_each_file_goes_and_shows_none(admin):
    assert (admin.keys(), admin.err) == (0, "")
    assert admin.out.startswith(
        "made keys/munge.key\n  install as /etc/munge/munge.key (owner munge, mode 0400) on head"
    )
    assert "give the database account" in admin.out
    assert admin.out.endswith("keys: 5 made\n")
    password = re.fullmatch(
        r"StoragePass=(\w{32})\n", admin.read("slurmdbd-password.conf").decode()
    )
    assert password[1] not in admin.out
    assert admin.tokens()[0].text not in admin.out


def test_a_second_run_changes_nothing(admin):
    admin.keys()
    before = admin.snapshot(), admin.folder.stat().st_mtime_ns
    assert admin.keys() == 0
    assert admin.out.endswith("keys: 5 kept; nothing was changed\n")
    assert (admin.snapshot(), admin.folder.stat().st_mtime_ns) == before


def test_no_two_folders_share_a_secret(admin):
    assert admin.keys() == admin.keys(folder="other") == 0
    assert all(admin.read(name) != Path("other", name).read_bytes() for name in MODES)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_every_example_gets_its_secrets(admin, spec):
    command = ["keys", str(spec), "--dir", "keys"]
    main(command)
    for path in map(Path, re.findall(r"(?m)^missing (.*)", admin.capsys.readouterr().out)):
        path.parent.mkdir(parents=True, exist_ok=True)  # only the site, or another, can provide it
        path.write_bytes(KEY * 2)
        path.chmod(0o600)
    assert main(command) == 0


def test_hosts_that_keep_a_key_in_different_places_get_one_file(admin):
    assert admin.keys(SLURM + 'munge { on work { key_file = "/etc/keys/a.key" } }') == 0
    assert list(admin.snapshot()) == ["munge.key"]
    assert "/etc/keys/a.key (owner munge, mode 0400) on work\n" in admin.out


def test_a_site_with_errors_makes_nothing(admin):
    assert admin.keys(BOTH.replace("/shared/state", "/var/spool/state")) == 1
    assert "state-not-shared" in admin.err
    assert not admin.folder.exists()


def test_a_site_that_needs_no_secret_says_so(admin):
    assert (admin.keys(TOPOLOGY), admin.out) == (0, "site.hac needs no secret\n")
    assert not admin.folder.exists()


@pytest.mark.parametrize(
    ("site", "folder"),
    [
        ("absent.hac", "keys"),
        ("site.hac", "site.hac"),
        ("site.hac", "site.hac/keys"),
        ("site.hac", "dangling"),
        ("site.hac", "loop"),
        ("site.hac", "k" * 300),
        ("site.hac", ""),
    ],
    ids=lambda text: text[:16],
)
def test_a_path_that_cannot_be_used(shop, site, folder):
    shop.write(SLURM)
    (shop.folder / "dangling").symlink_to("nowhere")
    (shop.folder / "loop").symlink_to("loop")
    done = run(shop.folder, "keys", site, "--dir", folder)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert sorted(path.name for path in shop.folder.iterdir()) == ["dangling", "loop", "site.hac"]


# Tokens


@pytest.mark.parametrize(
    ("key", "is_password", "jti", "signature"),
    [
        (
            KEY,
            False,
            "b6224a17d8b1599d683cb6fd8cd6691a",
            "mpJ4ruWQVn5immKNIdOB9mkoBYlCAANs7sIb4HwepuM",
        ),
        (
            b"only for\0tests, not a key",
            False,
            "895f3cb3a53b6810f49a6c21b13d4285",
            "PTAP485HTY4ySjb8Hd9bcbNhZ2EzbR4HrPgPpHhLP-o",
        ),
        (
            b"only for\0tests, not a key",
            True,
            "efe29584ef835d904c90cbd98ee3cf61",
            "mgmKzSZhDfn8jAnPFy3RBXfjrHrbE_n0tZ8tb1bKLog",
        ),
        (
            b"only for\xdetests, not a key",
            True,
            "7db9ebd331083d00426853c651fd721e",
            "xTMxNZgK_R4deYqFna2pjCKw9mexWZOrhSfELx_Ydgg",
        ),
    ],
    ids=["plain", "nul", "nul-in-a-password", "scrambled-nul-in-a-password"],
)
def test_a_token_is_the_one_that_htcondor_makes(monkeypatch, key, is_password, jti, signature):
    """The signatures are from condor_token_create 23.9, for that key, time and id."""
    monkeypatch.setattr("time.time", lambda: 1798184277)
    monkeypatch.setattr("secrets.token_hex", lambda _: jti)
    made = token(key, "condor@t.test", Trust(("t.test",), is_password))
    assert made.endswith(f".{signature}\n".encode())


@pytest.mark.parametrize(("key", "identity"), [(b"", "a@t.test"), (KEY, "a"), (KEY, "a@")])
def test_no_token_is_made_that_no_server_could_accept(key, identity):
    with pytest.raises(ValueError, match=r"empty|is not user@domain"):
        token(key, identity)


def test_a_new_pool_key_is_whole_as_a_password_too():
    for key in (tokens.new_pool_key() for _ in range(50)):
        [made] = tokens.read(token(key, "a@t.test"))
        assert made.is_signed_with(key, Trust(("t.test",), key_is_password=True))


def test_the_key_of_a_live_pool_signs_the_missing_token(admin):
    admin.put("POOL", KEY)
    assert admin.keys(HTCONDOR) == 0
    assert admin.read("POOL") == KEY
    assert admin.token_fits_key()


@pytest.mark.parametrize(
    ("options", "issuers"),
    [
        ("", ["t.test"]),
        ('UID_DOMAIN = "users.test"', ["t.test"]),
        ('TRUST_DOMAIN = "pool.test"', ["pool.test"]),
        ('TRUST_DOMAIN = "pool.$(UID_DOMAIN)"', ["pool.t.test"]),
        ('SEC_TOKEN_ISSUER_KEY = "other"', ["t.test"]),
    ],
)
def test_the_issuer_is_the_trust_domain_in_effect(admin, options, issuers):
    site = HTCONDOR + f"htcondor {{ {options} }}"
    assert (admin.keys(site), admin.keys(site)) == (0, 0)
    assert [each.claims["iss"] for each in admin.tokens()] == issuers
    assert admin.tokens()[0].claims["sub"] == "condor@t.test"
    assert admin.token_fits_key()


def test_servers_in_two_trust_domains_get_a_line_each(admin):
    site = HTCONDOR + 'htcondor { on head2 { TRUST_DOMAIN = "two.test" } }\n'
    site += 'allow trust-domain-differs { reason = "a migration" }'
    assert (admin.keys(site), admin.keys(site)) == (0, 0), admin.err
    assert [each.claims["iss"] for each in admin.tokens()] == ["t.test", "two.test"]


def test_a_trust_domain_that_only_the_host_knows_is_not_guessed(admin):
    assert admin.keys(HTCONDOR + 'htcondor { TRUST_DOMAIN = "$ENV(POOL_NAME)" }') == 1
    assert "only the host can tell" in admin.err
    assert list(admin.snapshot()) == ["POOL"]


def test_a_key_that_the_site_treats_as_a_password_ends_at_its_nul(admin):
    admin.put("POOL", KEY + b"\0padding")
    assert admin.keys(HTCONDOR + "htcondor { SEC_TOKEN_POOL_SIGNING_KEY_IS_PASSWORD = true }") == 0
    assert admin.tokens()[0].is_signed_with(KEY, TRUST)


@pytest.mark.parametrize(
    ("option", "path"),
    [
        ('SEC_PASSWORD_DIRECTORY = "/etc/keys/"', "/etc/keys/POOL"),
        ('SEC_TOKEN_POOL_SIGNING_KEY_FILE = "/etc/keys/signing"', "/etc/keys/signing"),
        ('SEC_TOKEN_SYSTEM_DIRECTORY = "/etc/tokens"', "/etc/tokens/condor"),
    ],
)
def test_secrets_go_where_the_site_keeps_them(admin, option, path):
    assert admin.keys(HTCONDOR + f"htcondor {{ {option} }}") == 0
    assert f"install as {path} " in admin.out
    assert not admin.err


def test_a_path_with_a_macro_in_it_is_a_warning(admin):
    assert admin.keys(HTCONDOR + 'htcondor { SEC_PASSWORD_DIRECTORY = "$(ETC)/keys" }') == 0
    assert "warning: the site sets SEC_PASSWORD_DIRECTORY with a macro" in admin.err


def test_another_sites_token_has_to_come_from_that_site(admin):
    assert admin.keys(FOREIGN) == 1
    assert "missing keys/foreign.token" in admin.out
    assert "condor_token_create" in admin.err
    admin.put("foreign.token", b"# theirs\n" + token(KEY, "guest@other.test"))
    assert admin.keys(FOREIGN) == 0
    assert list(admin.snapshot()) == ["foreign.token"]


# What is there already

EXPIRED = jwt.encode({"exp": 1}, "k" * 32).encode()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("munge.key", b"", "is empty"),
        ("munge.key", b"k" * 31, "is shorter than the 32 bytes"),
        ("munge.key", b"k" * (2 << 20), "is too large"),
        ("POOL", b"", "is empty"),
        ("slurmdbd-password.conf", b"hunter2\n", "sets no password"),
        ("slurmdbd-password.conf", b"StoragePass=\nhunter2\n", "sets no password"),
        ("manager.token", b"hunter2\xff.a.b\n", "holds no token"),
        ("manager.token", EXPIRED, "has expired"),
        ("manager.token", token(b"another", "condor@t.test"), "is not signed with the POOL"),
        ("manager.token", token(KEY, "condor@old.test"), "is for condor@old.test, but"),
        ("manager.token", token(KEY, "condor@t.test", Trust(("x",))), "is issued by x, but"),
        ("manager.token", token(KEY, "condor@t.test"), "is good for every level, but"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_secret_is_reported_and_kept(admin, name, content, words):
    admin.put("POOL", KEY)
    admin.put(name, content)
    assert admin.keys() == 1
    assert f"hacfg: keys/{name} {words}" in admin.err
    assert "hunter2" not in admin.out + admin.err
    assert admin.read(name) == content


def test_an_empty_key_signs_nothing(admin):
    admin.put("POOL", b"")
    assert admin.keys(HTCONDOR) == 1
    assert list(admin.snapshot()) == ["POOL"]


def test_a_short_key_that_works_gets_a_warning(admin):
    admin.put("POOL", b"short")
    assert admin.keys(HTCONDOR) == 0
    assert "warning: keys/POOL is shorter" in admin.err
    assert admin.token_fits_key()


def test_each_token_has_the_identity_and_scope_of_its_hosts(admin):
    assert admin.keys(HTCONDOR + "htcondor { submit = login }") == 0
    claims = {
        path.name: next(tokens.read(path.read_bytes())).claims
        for path in admin.folder.glob("*.token")
    }
    assert {name: each["sub"] for name, each in claims.items()} == {
        "manager.token": "condor@t.test",
        "submit.login.token": "submit.login@daemons.t.test",
        "execute.work.token": "execute.work@daemons.t.test",
    }
    scope = "condor:/READ condor:/ADVERTISE_MASTER condor:/ADVERTISE_STARTD"
    assert claims["execute.work.token"]["scope"] == scope
    admin.keys(HTCONDOR + "htcondor { submit = login }")
    assert all(f"can be revoked, is {each['jti']}" in admin.out for each in claims.values())


def test_a_revoked_token_is_reported_and_can_be_replaced_alone(admin):
    admin.keys(HTCONDOR)
    jti = next(tokens.read(admin.read("execute.work.token"))).claims["jti"]
    site = HTCONDOR + f"""htcondor {{ SEC_TOKEN_REVOCATION_EXPR = 'jti == "{jti}"' }}"""
    assert admin.keys(site) == 1
    assert "keys/execute.work.token is revoked" in admin.err
    (admin.folder / "execute.work.token").unlink()
    assert (admin.keys(site), admin.err) == (0, "")
    assert admin.out.endswith("keys: 2 kept, 1 made\n")


@pytest.mark.parametrize(
    ("where", "is_quiet"), [("%s", True), ("on head1 { %s }", False), ("on work { %s }", False)]
)
def test_an_unused_token_of_the_managers_is_named_until_each_of_them_refuses_it(
    admin, where, is_quiet
):
    admin.put("POOL", KEY)
    admin.put("condor.token", token(KEY, "condor@t.test"))
    assert admin.keys(HTCONDOR) == 0
    assert "warning: keys/condor.token is no longer installed" in admin.err
    line = re.search("SEC_TOKEN_REVOCATION_EXPR = .*", admin.err)[0]
    assert admin.keys(HTCONDOR + f"htcondor {{ {where % line} }}") == 0
    assert (admin.err == "") == is_quiet


def test_a_token_whose_key_is_lost_gets_no_new_key(admin):
    admin.put("manager.token", token(KEY, "condor@t.test"))
    assert admin.keys() == 1
    assert "POOL was not made" in admin.err
    assert set(admin.snapshot()) == set(MODES) - {"POOL", "execute.login.token"}


def test_a_mode_that_is_too_open_is_reported_and_kept(admin):
    admin.put("munge.key", b"k" * 32, 0o640)
    assert admin.keys(SLURM) == 1
    assert "chmod 0400 keys/munge.key" in admin.err
    assert mode(admin.folder / "munge.key") == 0o640


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.symlink_to("../target"), "is a symbolic link that leads nowhere"),
        (lambda path: path.symlink_to(path.name), "cannot be read"),
        (Path.mkdir, "is not a plain file"),
        (os.mkfifo, "is not a plain file"),
    ],
)
def test_a_name_that_is_taken_is_not_written_through(admin, make, words):
    admin.folder.mkdir(mode=0o700)
    make(admin.folder / "POOL")
    assert admin.keys(HTCONDOR) == 1
    assert f"keys/POOL {words}" in admin.err
    assert [path.name for path in admin.folder.iterdir()] == ["POOL"]
    assert not Path("target").exists()


def test_a_link_to_a_key_elsewhere_is_read(admin):
    admin.put("../vault", KEY)
    (admin.folder / "POOL").symlink_to("../vault")
    assert admin.keys(HTCONDOR) == 0
    assert admin.token_fits_key()


# Accidents


def test_a_full_disk_leaves_no_part_of_a_key(admin, monkeypatch):
    def full(descriptor):
        if os.fstat(descriptor).st_size > 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert admin.keys() == 2
    assert "`keys/munge.key`: No space left" in admin.err
    assert admin.snapshot() == {}


def test_what_a_kill_leaves_is_hidden_from_git_and_cleared(admin):
    git("init")
    admin.shop.write(SLURM)
    admin.shop.write("/keys/munge.key\n", ".gitignore")
    script = "import os, hacfg.cli; os.link = lambda *_: os._exit(9); hacfg.cli.main()"
    killed = subprocess.run(
        [sys.executable, "-c", script, "keys", "site.hac", "--dir", "keys"],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
    )
    assert (killed.returncode, len(list(admin.folder.glob(".*/munge.key")))) == (9, 1)
    assert git("status", "--porcelain", "keys") == ""
    assert admin.keys(SLURM) == 0
    assert list(admin.snapshot()) == ["munge.key"]


def test_runs_at_the_same_time_agree(admin):
    admin.shop.write(BOTH)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run(".", "keys", "site.hac", "--dir", "keys"), range(3)))
    assert [each.returncode for each in runs] == [0, 0, 0]
    assert sum(each.stdout.count("made keys/") for each in runs) == len(MODES)
    assert admin.token_fits_key()


# The folder


@pytest.mark.parametrize(
    ("ignored", "exposed"),
    [
        ("/keys/", ""),
        ("keys/*", ""),
        ("POOL\n*.token", ""),
        ("keys/\n!keys/POOL", ""),
        ("", "keys/POOL, keys/execute.work.token and keys/manager.token"),
        ("*.token", "keys/POOL"),
        ("keys/*\n!*.token", "keys/execute.work.token and keys/manager.token"),
    ],
)
def test_git_must_ignore_every_file(admin, ignored, exposed):
    git("init")
    admin.shop.write(ignored, ".gitignore")
    assert admin.keys(HTCONDOR) == (2 if exposed else 0)
    assert admin.err.partition("\n")[0] == (exposed and f"hacfg: git would commit {exposed}")
    assert admin.folder.exists() == (not exposed)
    assert git("status", "--porcelain", "keys") == ""


@pytest.mark.parametrize("folder", [".", "a/b/keys", ":k [1]*", "-k", "#é", "a/../keys"])
def test_the_fix_in_the_message_works(admin, folder):
    git("init")
    assert admin.keys(HTCONDOR, f"./{folder}") == 2
    Path(".gitignore").write_text("\n".join(re.findall("`(.*?)`", admin.err)), encoding="utf-8")
    assert admin.keys(HTCONDOR, f"./{folder}") == 0
    assert git("status", "--porcelain") == "?? .gitignore\n?? site.hac\n"


@pytest.mark.parametrize("nested", [False, True])
def test_a_tracked_file_is_committed_even_if_ignored(admin, nested):
    git("init")
    admin.put("POOL", KEY)
    git("add", "keys")
    admin.shop.write("*", "keys/.gitignore")
    (admin.folder / "POOL").unlink()
    if nested:
        git("init", "keys")
    assert admin.keys() == 2
    assert "git rm --cached keys/POOL" in admin.err


@pytest.mark.parametrize(("link", "target"), [("keys", "repo"), ("keys/POOL", "../repo/POOL")])
def test_a_link_into_a_work_tree_is_seen(admin, link, target):
    git("init", "repo")
    Path(link).parent.mkdir(mode=0o700, exist_ok=True)
    Path(link).symlink_to(target)
    assert admin.keys() == 2
    assert "git would commit" in admin.err


def test_a_link_out_of_a_work_tree_is_fine(admin):
    git("init", "repo")
    admin.folder.mkdir(mode=0o700)
    Path("repo/keys").symlink_to("../keys")
    assert admin.keys(folder="repo/keys") == 0


def test_the_variables_of_a_hook_do_not_mislead(admin, monkeypatch):
    git("init", "repo")
    git("init", "hooked")
    admin.shop.write("*", "hooked/.git/info/exclude")
    monkeypatch.setenv("GIT_DIR", str(Path("hooked/.git").absolute()))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(Path("repo").absolute()))
    assert (admin.keys(folder="repo/keys"), admin.keys(folder="outside")) == (2, 0)


def test_a_work_tree_that_only_the_environment_names(admin, monkeypatch):
    git("init", "--bare", "dotfiles")
    monkeypatch.setenv("GIT_DIR", "dotfiles")
    monkeypatch.setenv("GIT_WORK_TREE", ".")
    assert admin.keys() == 2
    assert "git would commit" in admin.err


def test_without_git_only_a_work_tree_is_refused(admin, monkeypatch):
    git("init", "repo")
    monkeypatch.setenv("PATH", "/nowhere")
    assert (admin.keys(folder="outside"), admin.keys(folder="repo/keys")) == (0, 2)
    assert "install git" in admin.err


def test_a_repository_that_git_distrusts_is_refused(admin, monkeypatch):
    refusal = "echo \"fatal: detected dubious ownership in repository at '$PWD'\" >&2; exit 128"
    git("init")
    admin.shop.write(f"#!/bin/sh\n{refusal}\n", "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    assert admin.keys() == 2
    assert "safe.directory" in admin.err


@pytest.mark.parametrize("folder", ["out", "out/head/keys", "generated/t/keys"])
def test_the_generated_tree_is_refused(admin, folder):
    admin.shop.build(SLURM)
    assert admin.keys(SLURM, folder) == 2
    assert "in the generated tree" in admin.err


def test_a_folder_that_others_can_write_is_refused(admin):
    admin.folder.mkdir()
    admin.folder.chmod(0o777)
    assert (admin.keys(), admin.snapshot()) == (2, {})
    assert "chmod 0700 keys" in admin.err


POOL_FILES = {"POOL", "manager.token", "execute.login.token"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("keys", "names"),
    [(["munge"], {"munge.key"}), (["pool", "munge", "pool"], {"munge.key", *POOL_FILES})],
)
def test_a_rotation_replaces_those_files_and_keeps_each_generation(admin, keys, names):
    admin.keys()
    for number in ("1", "2"):
        before = contents(admin.folder)
        assert admin.keys(rotate=keys) == 0
        after = contents(admin.folder)
        assert {name for name in before if before[name] != after[name]} == names
        assert contents(admin.folder / "previous" / number) == {n: before[n] for n in names}
        assert set(re.findall(r"(?m)^made keys/(.*)", admin.out)) == names
        assert f"keys/previous/{number}," in admin.out
        assert f"-e hacfg_keys={admin.folder} -e hacfg_replace_keys=true" in admin.out
    assert {name: stat.S_IMODE(each[1]) for name, each in admin.snapshot().items()} == MODES
    assert (admin.keys(), admin.err) == (0, "")


def test_a_rotated_token_has_a_twin_that_is_revoked_with_it(admin):
    admin.keys()
    admin.keys(rotate=["pool"])
    token, twin = admin.tokens()
    assert (token.header["kid"], twin.header["kid"]) == (
        "POOL",
        tokens.bridge_name(admin.read("POOL")),
    )
    assert twin.claims == token.claims


@pytest.mark.parametrize("call", ["rename", "link", "unlink", "fsync"])
def test_a_rotation_that_is_interrupted_anywhere_loses_nothing(admin, monkeypatch, call):
    admin.keys()
    manifest = read_manifest(admin.shop.build(BOTH).text("manifest.toml").encode())
    real, first = getattr(os, call), admin.folder
    for survived in count():
        folder = shutil.copytree(first, first.with_name(f"keys{survived}"))
        calls = count()

        def dies(*arguments, calls=calls, survived=survived, **options):
            if next(calls) >= survived:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        with monkeypatch.context() as patched, suppress(KeyboardInterrupt):
            patched.setattr(os, call, dies)
            rotate(manifest, folder, ["pool"])
            break
        old, now = contents(first), contents(folder)
        assert len({now[name] == old[name] for name in POOL_FILES & now.keys()}) <= 1
        rotate(manifest, folder, ["pool"])
        assert contents(folder / "previous/1") == {name: old[name] for name in POOL_FILES}
        assert all(each.ok and each.state == "kept" for each in provide(manifest, folder))
        assert contents(folder)["POOL"] != old["POOL"]
        assert not list(folder.glob(".*"))
    assert survived


def test_a_rotation_keeps_a_linked_key_and_leaves_its_target(admin):
    admin.keys()
    target = (admin.folder / "munge.key").rename(admin.shop.folder / "elsewhere")
    (admin.folder / "munge.key").symlink_to(target)
    assert admin.keys(rotate=["munge"]) == 0
    assert admin.read("previous/1/munge.key") == target.read_bytes() != admin.read("munge.key")


def test_git_would_commit_no_previous_key(admin):
    git("init", "-q")
    Path(".gitignore").write_text("".join(f"/keys/{name}\n" for name in MODES))
    assert (admin.keys(), admin.keys(rotate=["pool"])) == (0, 0)
    assert "keys/" not in git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize(
    ("site", "folder", "key", "message"),
    [
        (BOTH, "keys", "slurm", "the site has no slurm key"),
        (BOTH, "typo", "pool", "there is no typo to rotate"),
        (BOTH + 'htcondor { TRUST_DOMAIN = "$ENV(D)" }', "keys", "pool", "no token can be made"),
    ],
)
def test_a_rotation_that_is_refused_changes_nothing(admin, site, folder, key, message):
    admin.keys()
    before = admin.snapshot()
    assert admin.keys(site, folder, rotate=["munge", key]) == 2
    assert message in admin.err
    assert (admin.snapshot(), Path("typo").exists()) == (before, False)
