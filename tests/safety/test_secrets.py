"""No secret reaches a tree, an imported site or a message, and what only sounds secret builds."""

import gc
import io
import os
import random
import shutil
import subprocess
import time
import tomllib
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from hacfg.cli import main
from hacfg.diagnostics import secrecy
from tests.support import secrets as table
from tests.support.importing import SMALL
from tests.support.lsp import CURSOR, Editor
from tests.support.secrets import MARK, WORD
from tests.support.sites import HTCONDOR, ROOT, SLURM, TOPOLOGY

CASES = Path(__file__).with_name("cases")
FORMATS = ("text", "json", "github", "sarif")
POOL = "CONDOR_HOST = head1.t.test\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\n"
NOISE = random.Random(1).randbytes(64)


def hacfg(folder, *arguments):
    """The exit status, and all that was printed."""
    said = io.StringIO()
    with chdir(folder), redirect_stdout(said), redirect_stderr(said):
        return main(list(arguments)), said.getvalue()


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def quoted(value):
    return f"''' {value} '''" if "\n" in value or "'" in value else f"'{value}'"


def htcondor_site(name, value):
    is_own = not name.startswith(("SEC_", "STARTER_", "PASSWD_", "LOCAL_", "BOX_"))
    return f"{HTCONDOR}htcondor {{\n{'define ' if is_own else ''}{name}  =  {quoted(value)}\n}}\n"


def slurm_site(name, value):
    return f"{SLURM}slurm {{\n{name}  =  {quoted(value)}\n}}\n"


def htcondor_line(name, value):
    return f"{name} @=end\n{value}\n@end\n" if "\n" in value else f"{name} = {value}\n"


def slurm_line(name, value):
    return f'{name}="{value}"\n' if " " in value else f"{name}={value}\n"


def companion(shop, content, name="data", path=None, mode=0o644, more=""):
    (source := shop.folder / name).parent.mkdir(exist_ok=True)
    source.write_bytes(content if isinstance(content, bytes) else content.encode())
    source.chmod(mode)
    shop.write("").chmod(0o644)
    return f'file "{path or f"/opt/{name}"}" {{ source = "{name}", hosts = head{more} }}\n'


def assert_refused_by_every_command(shop, site, mark=MARK):
    shop.site.write_text(site)
    commands = [
        *(
            (command, "site.hac", f"--format={form}")
            for command in ("check", "build")
            for form in FORMATS
        ),
        *(("plan", "site.hac", f"--format={form}") for form in ("text", "markdown", "json")),
        *(("why", "site.hac", "n1", "X", f"--format={form}") for form in ("text", "json")),
        ("keys", "site.hac", "--dir=keys"),
        *(("drill", "site.hac", f"--format={form}") for form in ("text", "json")),
    ]
    for command in commands:
        status, said = hacfg(shop.folder, *command)
        assert (status, "secret-in-file" in said, mark in said) == (1, True, False), said
    assert "`secret" in hacfg(shop.folder, "check", "site.hac")[1]
    assert mark not in hacfg(shop.folder, "fmt", "--check", "site.hac")[1]
    assert not {"generated", "keys"} & {path.name for path in shop.folder.iterdir()}


def assert_hidden_by_every_command(shop, site):
    """For the native files in live/."""
    shop.write(site, "other.hac")
    commands = [
        *(("lint", "live", f"--format={form}") for form in FORMATS),
        *(
            ("plan", "other.hac", "--against=./live", f"--format={form}")
            for form in ("text", "markdown", "json")
        ),
        ("import", "live", "-o", "site.hac"),
    ]
    for command in commands:
        status, said = hacfg(shop.folder, *command)
        assert MARK not in said, said
        assert status == 0 or command[0] == "lint", said
    assert MARK not in shop.site.read_text()


def case(name, tmp_path):
    return Path(shutil.copytree(CASES / name, tmp_path / name))


@pytest.mark.parametrize(("site", "keys"), [("site.hac", 1), ("ssl.hac", 2)])
@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_key_in_output(tmp_path, site, keys, mode):
    (private := case("key-in-output", tmp_path) / "private").mkdir()
    for name in ("jwt.key", "host.key", "krb5.keytab"):
        (private / name).write_bytes(NOISE)
        (private / name).chmod(mode)
    status, said = hacfg(private.parent, "build", site, "-o", "out")
    assert (status, said.count("error[secret-in-file]"), said.count('`secret "')) == (1, keys, keys)
    assert ("owner = slurm }`" in said) == (site == "site.hac")
    assert not (private.parent / "out").exists()


def test_password_in_companion(tmp_path):
    folder = case("password-in-companion", tmp_path)
    status, said = hacfg(folder, "build", "--strict", "site.hac", "-o", "out")
    assert (status, "secret-in-file" in said, "NotAReal" in said) == (1, True, False)
    assert not (folder / "out").exists()


def test_passwords_printed(tmp_path):
    folder = case("passwords-printed", tmp_path)
    commands = {
        "import live -o site.hac": 0,
        "plan other.hac --against ./live": 0,
        "lint dbd": 1,
        "lint dbd --format=json": 1,
        "build url.hac -o out": 1,
    }
    for command, wanted in commands.items():
        status, said = hacfg(folder, *command.split())
        assert (status, "SECRET" in said) == (wanted, False), said
    assert "SECRET" not in (folder / "site.hac").read_text()
    assert not (folder / "out").exists()


def test_why_prints_passwords(tmp_path):
    folder = case("why-prints-passwords", tmp_path)
    for command in ("why site.hac master1 DB_PWD", "plan site.hac", "build site.hac"):
        status, said = hacfg(folder, *command.split())
        assert (status, said.count("error[secret-in-file]"), "dummy" in said) == (1, 4, False)


@pytest.mark.parametrize(("name", "value"), table.HTCONDOR_SECRETS)
def test_htcondor_secret_in_a_site(shop, name, value):
    assert_refused_by_every_command(shop, htcondor_site(name, value))


@pytest.mark.parametrize(("name", "value"), table.SLURM_SECRETS)
def test_slurm_secret_in_a_site(shop, name, value):
    assert_refused_by_every_command(shop, slurm_site(name, value))


@pytest.mark.parametrize(("name", "content"), table.COMPANION_SECRETS)
def test_secret_in_a_companion(shop, name, content):
    assert_refused_by_every_command(shop, TOPOLOGY + companion(shop, content, name))


@pytest.mark.parametrize(
    "site",
    [
        *(
            f"{HTCONDOR}htcondor {{ verbatim '''\n{htcondor_line(*pair)}''' }}"
            for pair in table.HTCONDOR_SECRETS
        ),
        *(
            f"{SLURM}slurm {{ verbatim '''\n{slurm_line(*pair)}''' }}"
            for pair in table.SLURM_SECRETS
        ),
        f"{SLURM}slurm {{ verbatim '''\n# JobCompPass={WORD}\n''' }}",
        f'{HTCONDOR}let db_password = "{WORD}"\nhtcondor {{ define A = "-x ${{db_password}}" }}',
        f'{HTCONDOR}let a = "{WORD}"\nhtcondor {{ define URL = "ftp://me:${{a}}@db.test" }}',
        f'{HTCONDOR}htcondor {{ define A = ["--token", "{WORD}"] }}',
        f'{HTCONDOR}htcondor {{ define A = "{WORD}", define DB_PASSWORD = "$(A)" }}',
        f"{HTCONDOR}htcondor {{ on n1 {{ define API_TOKEN = {WORD} }} }}",
        htcondor_site("API_TOKEN", WORD) + 'allow secret-in-file { reason = "x" }',
    ],
    ids=lambda site: site[-40:],
)
def test_secret_elsewhere_in_a_site(shop, site):
    shop.site.write_text(site)
    status, said = hacfg(shop.folder, "build", "site.hac")
    assert (status, "error[secret-in-file]" in said, MARK in said) == (1, True, False), said


@pytest.mark.parametrize(("name", "value"), table.HTCONDOR_SECRETS + table.SLURM_SECRETS)
@pytest.mark.parametrize(
    "form", ["{} = {}", '{} = "{}', "{} = {} !", "{}: '{}'", "# {} = {}\n!", "!, {} = '{}'"]
)
def test_a_syntax_error_shows_none(shop, name, value, form):
    shop.site.write_text(f"{HTCONDOR}htcondor {{\n{form.format(name, value)}\n}}")
    for command in (
        ("check", "site.hac"),
        ("check", "site.hac", "--format=json"),
        ("fmt", "--check"),
    ):
        assert MARK not in hacfg(shop.folder, *command)[1]


@pytest.mark.parametrize(("name", "value"), table.HTCONDOR_SECRETS)
def test_htcondor_secret_in_native_files(shop, name, value):
    line = htcondor_line(name, value)
    uses = f"MAX_JOBS_RUNNING = $({name})\nSTARTD_ATTRS = Other\nOther = a $({name})\n"
    old = "".join(f"# {each}\n" for each in line.splitlines())
    shop.write(f"{POOL}{old}{line}if $(DETECTED_CPUS)\n{line}endif\n", "live/condor_config.local")
    shop.write(uses, "live/config.d/10-uses.conf")
    assert "credential-in-config" in hacfg(shop.folder, "lint", "live")[1]
    assert_hidden_by_every_command(shop, HTCONDOR)


@pytest.mark.parametrize(("name", "value"), table.SLURM_SECRETS)
def test_slurm_secret_in_native_files(shop, name, value):
    line = slurm_line(name, value)
    shop.write(f"{SMALL}#{line}KillWait=31\n{line}{line.rstrip()} Junk\n", "live/slurm.conf")
    assert "slurm-password-in-file" in hacfg(shop.folder, "lint", "live")[1]
    assert_hidden_by_every_command(shop, SLURM)


@pytest.mark.parametrize(
    "lines",
    [
        f"A = {WORD}\nDB_PASSWORD = $(A)\nMAX_JOBS_RUNNING = $(A)",
        f"SEC_DEFAULT_ENCRYPTION = {WORD}\nURL = ftp://me:$(SEC_DEFAULT_ENCRYPTION)@db.test",
        f"ARGS = --token {WORD}\nARGS = $(ARGS) -v",
        f"include command : /bin/fetch --token {WORD}",
        f"DB_PASSWORD = \\\n  {WORD}",
    ],
)
def test_a_secret_that_its_own_line_does_not_name(shop, lines):
    shop.write(f"{POOL}{lines}\n", "live/condor_config.local")
    assert_hidden_by_every_command(shop, HTCONDOR)


def test_why_hides_a_comment(shop):
    shop.write(f"{SLURM}slurm {{\nKillWait = 31 # the password was {WORD}\n}}")
    for form in ("text", "json"):
        status, said = hacfg(shop.folder, "why", "site.hac", "n1", "KillWait", f"--format={form}")
        assert (status, "KillWait = 31" in said, MARK in said) == (0, True, False)


def test_the_editor_shows_none(shop):
    editor = Editor(shop.folder)
    try:
        for pair in table.HTCONDOR_SECRETS:
            editor.type(shop.site, htcondor_site(*pair))
            assert MARK not in str(editor.findings(shop.site, ["secret-in-file"]))
        lets = f'{HTCONDOR}let db_pwd = "{WORD}"\nlet login = "me ${{db_pwd}}"\n'
        for name in ("db_pwd", "login"):
            text = f"{lets}htcondor {{ define A = {name[0]}{CURSOR}{name[1:]} }}"
            said = str(editor.at_cursor(shop.site, text, "hover"))
            assert (f"let {name}" in said, MARK in said) == (True, False)
    finally:
        editor.leave()


@pytest.mark.parametrize(
    ("site", "name", "value"),
    [
        *((htcondor_site(*pair), *pair) for pair in table.HTCONDOR_ORDINARY),
        *((slurm_site(*pair), *pair) for pair in table.SLURM_ORDINARY),
    ],
    ids=lambda text: text[-30:],
)
def test_an_ordinary_option_builds_and_is_shown(shop, site, name, value):
    shop.site.write_text(site)
    status, said = hacfg(shop.folder, "why", "site.hac", "head1", name)
    assert (status, f"{name} = {value}" in said, "***" in said) == (0, True, False), said
    assert not secrecy.secrets_in(htcondor_line(name, value) + slurm_line(name, value))


@pytest.mark.parametrize(("name", "content"), table.COMPANION_ORDINARY)
def test_an_ordinary_companion_builds(shop, name, content):
    built = shop.build(TOPOLOGY + companion(shop, content, name, more=", mode = 0750"))
    assert built.text(f"head/opt/{name}") == content


@pytest.mark.parametrize("scheduler", ["htcondor", "slurm"])
def test_the_catalogs_have_few_options_that_hold_a_secret(scheduler):
    catalog = tomllib.loads((ROOT / "hacfg" / scheduler / "options.toml").read_text())
    tables = (each for each in catalog.values() if isinstance(each, dict))
    specs = [pair for each in tables for pair in each.items() if isinstance(pair[1], dict)]
    samples = {"bool": "true", "path": "/etc/a", "int": "72000", "duration": "72000"}
    found = {
        name
        for name, spec in specs
        if "type" in spec and secrecy.holds_secret(name, samples.get(spec["type"], "Pool2024Key"))
    }
    marked = {name for name, spec in specs if spec.get("secret")}
    assert found - marked <= {"AccountingStoragePass", "SchedulerAuth"}  # both have held one
    assert marked <= found


@pytest.mark.parametrize(
    ("content", "name", "path", "more"),
    [
        (b"\x05\x02\x00\x00\x00\x47\x00\x02", "data", None, ""),
        (b"\x30\x82\x04\xbd\x02\x01\x00\x30\x0d", "data", None, ""),
        (b"\x30\x81\xa3\x30\x5f\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d", "data", None, ""),
        (NOISE, "data", None, ", mode = 0400"),
        (NOISE, "signing.key", None, ""),
        (f"password={WORD}".encode("utf-16"), "data", None, ""),
        ("any text", "data", "/etc/condor/passwords.d/OTHER", ""),
        ("any text", "data", "/etc/condor/tokens.d/flock", ""),
        ("any text", "data", "/etc/munge/munge.key", ""),
        ("any text", "data", "/etc/krb5.keytab", ""),
    ],
)
def test_a_file_is_known_by_its_content_or_path(shop, content, name, path, more):
    found = shop.finding(TOPOLOGY + companion(shop, content, name, path, more=more))
    assert found.rule == "secret-in-file"


@pytest.mark.parametrize(
    "site",
    [
        SLURM + 'slurm { AuthAltTypes = auth/jwt, AuthAltParameters = "jwt_key=/opt/x/data" }\n',
        HTCONDOR + 'htcondor { AUTH_SSL_SERVER_KEYFILE = ["/opt/other", "/opt/x/data"] }\n',
        HTCONDOR + 'htcondor { define D = "/opt/x", KERBEROS_SERVER_KEYTAB = "$(D)/data" }\n',
        HTCONDOR + 'htcondor { SEC_TOKEN_DIRECTORY = "/opt/x/" }\n',
        HTCONDOR + 'htcondor { STARTER_JOB_ENVIRONMENT = "DB_PASSWORD_FILE=/opt/x/data" }\n',
        HTCONDOR + 'htcondor { define A = "-v --key-file /opt/x/data" }\n',
    ],
    ids=lambda site: site[-40:],
)
def test_a_file_is_known_by_the_option_that_names_it(shop, site):
    def is_refused(content):
        findings = shop.findings(site + companion(shop, content, path="/opt/x/data"))
        return "secret-in-file" in [finding.rule for finding in findings]

    assert is_refused("any text")
    assert not is_refused(table.CERTIFICATE)


@pytest.mark.parametrize(
    ("site_mode", "mode", "folder_mode", "content", "is_secret"),
    [
        (0o644, 0o600, 0o755, "text", True),
        (0o644, 0o644, 0o700, "text", True),
        (0o640, 0o600, 0o750, "text", True),
        (0o640, 0o640, 0o750, "text", False),  # umask 027
        (0o600, 0o600, 0o700, "text", False),  # umask 077
        (0o644, 0o700, 0o755, "#!/bin/sh\n", False),
    ],
)
def test_a_private_source(shop, site_mode, mode, folder_mode, content, is_secret):
    site = TOPOLOGY + companion(shop, content, "files/data", mode=mode)
    (shop.folder / "files").chmod(folder_mode)
    shop.site.chmod(site_mode)
    assert [found.rule for found in shop.findings(site)] == (
        ["secret-in-file"] if is_secret else []
    )


@pytest.mark.parametrize(
    ("pattern", "commands", "is_secret"),
    [
        ("/files/", [], True),
        ("/files/", [("init", "files")], True),
        ("/files/", [("add", "-f", "files/data")], False),
        ("/other/", [], False),
        ("*", [], False),  # the site too
    ],
)
def test_a_source_that_git_ignores(shop, monkeypatch, pattern, commands, is_secret):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    site = TOPOLOGY + companion(shop, "text", "files/data")
    shop.write(pattern, ".gitignore")
    for command in (("init",), *commands):
        git(shop.folder, *command)
    assert [found.rule for found in shop.findings(site)] == (
        ["secret-in-file"] if is_secret else []
    )


@pytest.mark.parametrize(("value", "is_secret"), [(WORD, True), ("login001.t.test", False)])
def test_a_constant_of_a_private_include(shop, value, is_secret):
    shop.write(f'let a = "{value}"', "local.hac").chmod(0o600)
    shop.write(f'{HTCONDOR}include "local.hac"\nhtcondor {{ define A = a }}').chmod(0o644)
    status, said = hacfg(shop.folder, "check", "site.hac")
    assert (status, "is private" in said, MARK in said) == (is_secret, is_secret, False)


@pytest.mark.parametrize(
    "piece",
    ["pass", "password=", 'token="', "://a:", "eyJaaaaaaaa.", "mysql ", "# password ", "pw='''",
     "-----BEGIN PRIVATE KEY-----", "key @=a\n", "a", " "],
)  # fmt: skip
def test_the_work_is_in_proportion_to_the_text(piece):
    def seconds(count):
        gc.collect()  # or a collection of the whole suite's objects may fall into one run
        began = time.process_time()
        secrecy.masked(f"password= {piece * count}")
        return time.process_time() - began

    assert seconds(16_000) < 10 * seconds(4_000) + 0.2
