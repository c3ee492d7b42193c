"""The edges of the rules on HTCondor's authentication, authorisation and domains."""

import pytest

import hacfg
from hacfg.deployment.htcondor.access_lists import Entry, matches
from hacfg.diagnostics.render import as_text
from tests.support import examples
from tests.support.examples import Example
from tests.support.sites import HTCONDOR, TOPOLOGY

SUBMIT, EXECUTE = "use ROLE: Submit\n", "use ROLE: Execute\n"
MANAGER = "use ROLE: CentralManager\n"
POOL = "CONDOR_HOST = cm1.t.test\nUID_DOMAIN = t.test\n"
METHODS = "SEC_DEFAULT_AUTHENTICATION_METHODS = "
CIPHERS = "SEC_DEFAULT_CRYPTO_METHODS = "
NO_AUTHENTICATION = "".join(
    f"SEC_DEFAULT_{feature} = OPTIONAL\n"
    for feature in ("AUTHENTICATION", "ENCRYPTION", "INTEGRITY")
)
QUEUE = 'htcondor { queue main { hosts = head, spool = "/shared/q", clients = login%s } }\n'


def lint(shop, text, version="24.0"):
    if "==>" not in text:
        text = f"==> condor_config.local\n{text}"
    return examples.run(Example(True, {"htcondor": version}, text + "\n"), shop)


def grades(findings, rule):
    return " ".join(sorted({each.severity for each in findings if each.rule == rule}))


def two_hosts(manager, worker, both=""):
    return (
        f"==> cm1.t.test: condor_config.local\n{POOL}{MANAGER}{both}\n{manager}\n"
        f"==> ep1.t.test: condor_config.local\n{POOL}{EXECUTE}{both}\n{worker}\n"
    )


@pytest.mark.parametrize(
    ("text", "user", "host"),
    [
        ("*", "*", "*"),
        ("CM1.t.test", "*", "cm1.t.test"),
        ("condor@t.test", "condor@t.test", "*"),
        ("10.0.0.0/8", "*", "10.0.0.0/8"),
        ("fd00::/8", "*", "fd00::/8"),
        ("*/*.t.test", "*", "*.t.test"),
        ("root@t.test/10.0.0.0/8", "root@t.test", "10.0.0.0/8"),
    ],
)
def test_an_entry_is_split_into_user_and_host(text, user, host):
    assert Entry.parse(text) == Entry(text, user, host)


def test_the_ends_of_a_pattern_do_not_overlap():
    assert matches("ab*ba", "abba")
    assert not matches("ab*ba", "aba")


@pytest.mark.parametrize(
    ("text", "version", "grade"),
    [
        (SUBMIT + CIPHERS + "AES", "23.9", "error"),
        (SUBMIT + CIPHERS + "AES\nUSE_SHARED_PORT = false", "23.9", "error"),
        (SUBMIT + CIPHERS + "aes, 3des", "23.9", "error"),
        (SUBMIT + CIPHERS + "AES, BLOWFISH", "23.9", ""),
        (SUBMIT + CIPHERS + "AES\nWANT_UDP_COMMAND_SOCKET = FALSE", "23.9", ""),
        (SUBMIT + CIPHERS + "3DES, AES", "23.9", ""),
        (SUBMIT + CIPHERS + "AES, BLOWFISH\nFIPS = true", "23.9", "error"),
        (SUBMIT + "use SECURITY: FIPS", "23.9", ""),
        (SUBMIT + "SCHEDD.SEC_DAEMON_CRYPTO_METHODS = AES", "23.9", "error"),
        (SUBMIT + NO_AUTHENTICATION + CIPHERS + "AES", "23.9", "warning"),
        (SUBMIT + CIPHERS + "AES", "8.8", ""),
        (EXECUTE + CIPHERS + "AES", "23.9", ""),
    ],
)
def test_ciphers(shop, text, version, grade):
    assert grades(lint(shop, text, version), "ciphers-break-udp") == grade


@pytest.mark.parametrize(
    ("text", "version", "grade"),
    [
        (SUBMIT, "24.0", ""),
        (SUBMIT + "use SECURITY: recommended", "24.0", ""),
        (SUBMIT + "ALLOW_WRITE = *", "24.0", "warning"),
        (SUBMIT + "ALLOW_WRITE = $(ALLOW_WRITE), *.t.test", "24.0", "warning"),
        (SUBMIT + NO_AUTHENTICATION, "24.0", "warning"),
        (MANAGER + "ALLOW_DAEMON = *", "24.0", "warning"),
        (MANAGER + "ALLOW_DAEMON = *\n" + METHODS + "PASSWORD", "24.0", ""),
        (MANAGER + NO_AUTHENTICATION + "ALLOW_DAEMON = */*", "24.0", "error warning"),
        (MANAGER + "HOSTALLOW_WRITE = *", "8.8", "error"),
        (MANAGER + "HOSTALLOW_WRITE = *", "9.0", ""),
        (MANAGER + "FLOCK_FROM = *", "8.8", "error"),
        (MANAGER + "COLLECTOR.ALLOW_ADMINISTRATOR = $(FULL_HOSTNAME), *@*", "24.0", "error"),
        (MANAGER + "ALLOW_ADMINISTRATOR_NEGOTIATOR = 0.0.0.0/0", "24.0", "error"),
        (POOL + "ALLOW_ADMINISTRATOR = *@t.test", "24.0", "warning"),
        ("ALLOW_ADMINISTRATOR = *\nDENY_ADMINISTRATOR = *", "24.0", ""),
        ("ALLOW_CONFIG = *", "24.0", "warning"),
        ("ALLOW_CONFIG = *\nENABLE_RUNTIME_CONFIG = true", "24.0", "error"),
        ("==> condor_config\nDAEMON_LIST = MASTER, COLLECTOR", "8.6", "error"),
        ("==> condor_config\nDAEMON_LIST = MASTER, COLLECTOR", "9.0", ""),
    ],
)
def test_wildcards(shop, text, version, grade):
    assert grades(lint(shop, text, version), "everyone-allowed") == grade


def test_a_file_that_sorts_before_the_packaged_one_loses_its_list(shop):
    findings = lint(shop, "==> 00-access.conf\nALLOW_WRITE = *@t.test")
    assert grades(findings, "allow-list-replaced") == "warning"


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        (METHODS + "FS, CLAIMTOBE", "error"),
        (METHODS + "FS, ANONYMOUS", "error"),
        (METHODS + "FS, ANONYMOUS\nALLOW_WRITE = *@t.test", ""),
        ("SEC_WRITE_AUTHENTICATION_METHODS = CLAIMTOBE\nALLOW_WRITE = *.t.test", "warning"),
        ("SEC_CLIENT_AUTHENTICATION_METHODS = FS, CLAIMTOBE", ""),
        ("use SECURITY: get_htcondor_idtokens", ""),
    ],
)
def test_methods_that_prove_nothing(shop, text, grade):
    assert grades(lint(shop, EXECUTE + text), "identity-unproven") == grade


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        (two_hosts("", "", METHODS + "FS"), "error"),
        (two_hosts(METHODS + "FS, PASSWORD", METHODS + "FS, TOKEN"), "error"),
        (two_hosts(METHODS + "FS, IDTOKENS", METHODS + "FS, TOKEN"), ""),
        (two_hosts("", "", NO_AUTHENTICATION + METHODS + "FS"), ""),
        (POOL + MANAGER + METHODS + "FS", "warning"),
        (POOL + MANAGER + SUBMIT + EXECUTE + METHODS + "FS", ""),
        (POOL + EXECUTE + METHODS + "FS", "error"),
        (POOL + EXECUTE + METHODS + "FS\nSEC_CLIENT_AUTHENTICATION_METHODS = FS, TOKEN", ""),
    ],
)
def test_fs_alone(shop, text, grade):
    assert grades(lint(shop, text), "authentication-local-only") == grade


def test_hosts_of_two_pools_are_not_compared(shop):
    text = two_hosts(METHODS + "PASSWORD", METHODS + "IDTOKENS")
    assert grades(lint(shop, text), "no-common-method") == "error"
    assert not grades(lint(shop, text + "CONDOR_HOST = cm.other.test"), "no-common-method")


def test_an_election_needs_no_collector_to_be_named(shop):
    text = f"DAEMON_LIST = MASTER, COLLECTOR, HAD\nHAD_LIST = a:9618, b:9618\n{METHODS}FS"
    assert grades(lint(shop, text), "authentication-local-only") == "error"


@pytest.mark.parametrize(
    ("methods", "grade"),
    [("FS", "error"), ("FS, PASSWORD", "warning"), ("FS, IDTOKENS", "note"), ("FS, MUNGE", "")],
)
def test_users_of_a_queue_that_fails_over(shop, methods, grade):
    findings = lint(shop, f"MASTER_HA_LIST = SCHEDD\n{METHODS}{methods}")
    assert grades(findings, "users-cannot-authenticate") == grade


@pytest.mark.parametrize(
    ("version", "more", "grade"),
    [
        ("8.6", "", "warning"),
        ("8.6", "KERBEROS_SERVER_KEYTAB = /etc/krb5.keytab", ""),
        ("8.6", "GSI_DAEMON_DIRECTORY = /etc/grid-security", ""),
        ("8.6", f"{METHODS}FS, KERBEROS", ""),
        ("24.0", "", "warning"),
        ("24.0", "SEC_TOKEN_DIRECTORY = /home/tokens", "note"),
        ("24.0", "CERTIFICATE_MAPFILE = /etc/condor/map", ""),
    ],
)
def test_a_default_method_is_a_way_in_only_if_it_is_set_up(shop, version, more, grade):
    findings = lint(shop, f"MASTER_HA_LIST = SCHEDD\n{more}", version)
    assert grades(findings, "users-cannot-authenticate") == grade


@pytest.mark.parametrize(
    ("version", "more", "grade"),
    [("8.6", "", "warning"), ("8.6", "KERBEROS_MAP_FILE = /etc/realms", ""), ("24.0", "", "")],
)
def test_daemons_cannot_use_a_default_method_that_is_not_set_up(shop, version, more, grade):
    text = two_hosts("", "", both=f"SEC_DEFAULT_AUTHENTICATION = REQUIRED\n{more}")
    assert grades(lint(shop, text, version), "authentication-local-only") == grade


@pytest.mark.parametrize(
    ("queue", "more", "grade"),
    [
        ("", "", "warning"),
        ("", "htcondor { SEC_TOKEN_ISSUER_KEY = POOL, SEC_ENABLE_TOKEN_FETCH = true }", "note"),
        (', auth_dir = "/shared/auth"', "", ""),
    ],
)
def test_check_and_lint_agree_on_the_users_of_a_queue(shop, queue, more, grade):
    built = hacfg.build(shop.write(HTCONDOR + QUEUE % queue + more), shop.folder / "out")
    for result in (built, hacfg.lint(built.output)):
        assert grades(result.diagnostics, "users-cannot-authenticate") == grade


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        (SUBMIT + "SEC_DEFAULT_AUTHENTICATION = NEVER", "error"),
        (SUBMIT + "SEC_DEFAULT_NEGOTIATION = never", "error"),
        (SUBMIT + NO_AUTHENTICATION + "SEC_DEFAULT_AUTHENTICATION = NEVER", ""),
        (two_hosts("", "SEC_DEFAULT_INTEGRITY = NEVER"), "error"),
        (two_hosts("", "SEC_DEFAULT_INTEGRITY = OPTIONAL"), ""),
    ],
)
def test_levels(shop, text, grade):
    assert grades(lint(shop, text), "security-levels-clash") == grade


@pytest.mark.parametrize(
    ("both", "version", "grade"),
    [
        (METHODS + "PASSWORD\nALLOW_DAEMON = condor_pool@t.test", "23.0", ""),
        (METHODS + "PASSWORD\nALLOW_DAEMON = condor_pool@t.test", "23.9", "error"),
        (METHODS + "PASSWORD\nALLOW_DAEMON = condor_pool@*", "23.9", ""),
        (METHODS + "PASSWORD\nALLOW_DAEMON = condor@password", "23.0", "error"),
        (METHODS + "PASSWORD\nDENY_DAEMON = *@password", "24.0", "error"),
        (METHODS + "IDTOKENS\nALLOW_DAEMON = pool@t.test", "24.0", ""),
        (METHODS + "MUNGE\nCONDOR_IDS = 900.900", "24.0", "warning"),
        (METHODS + "MUNGE\nCONDOR_IDS = 900.900\nALLOW_DAEMON = batch@t.test", "24.0", ""),
        (NO_AUTHENTICATION, "24.0", "error"),
        ("ALLOW_DAEMON =\nALLOW_WRITE = *.t.test", "9.0", "error"),
        ("ALLOW_DAEMON =\nALLOW_WRITE = *.t.test\nLEGACY_ALLOW_SEMANTICS = true", "9.0", ""),
        ("ALLOW_WRITE = *.t.test", "8.8", ""),
    ],
)
def test_the_daemons_identity(shop, both, version, grade):
    findings = lint(shop, two_hosts("", "", both), version)
    assert grades(findings, "daemon-not-allowed") == grade


def test_a_refused_identity_is_reported_once(shop):
    text = two_hosts("", "", METHODS + "PASSWORD\nALLOW_DAEMON = condor_pool@t.test")
    findings = [each for each in lint(shop, text) if each.hosts == ("cm1.t.test",)]
    assert not grades(findings, "password-identity-renamed")


def test_a_site_names_the_account_of_condor_ids(shop):
    text = (
        f'{TOPOLOGY}user batch {{ uid = 900 }}\nhtcondor {{ version = "24.0", managers = head1 }}\n'
        f"==> head1: condor_config.local\n{MANAGER}{EXECUTE}UID_DOMAIN = t.test\n"
        f"SEC_DEFAULT_AUTHENTICATION = REQUIRED\n{METHODS}FS, PASSWORD\nCONDOR_IDS = 900.900\n"
        "ALLOW_DAEMON = condor@t.test, condor_pool@t.test"
    )
    (found,) = (each for each in lint(shop, text, "8.2") if each.rule == "daemon-not-allowed")
    assert found.severity == "error"
    assert all(word in found.message for word in ("batch@t.test", "CONDOR_IDS", "ALLOW_DAEMON"))


@pytest.mark.parametrize(
    ("version", "grade"), [("8.2", ""), ("8.4", "error"), ("8.5.0", "error"), ("8.6", "")]
)
def test_match_sessions(shop, version, grade):
    findings = lint(shop, EXECUTE + "ALLOW_DAEMON = condor_pool@*/*", version)
    assert grades(findings, "match-session-not-allowed") == grade


@pytest.mark.parametrize(
    ("account", "version", "grade"),
    [("batch", "10.7", "error"), ("batch", "10.8", ""), ("condor", "10.0", "")],
)
def test_super_users(shop, account, version, grade):
    text = (
        f"==> condor_config.local\n{SUBMIT}CONDOR_IDS = 900.900\nQUEUE_SUPER_USERS = root\n"
        f"==> /etc/passwd\n{account}:x:900:900::/:/bin/false"
    )
    assert grades(lint(shop, text, version), "condor-not-super-user") == grade


@pytest.mark.parametrize(
    ("pattern", "grade"),
    [
        ("*", "error"),
        ("^(a|b)$", "warning"),
        ("^(?!root)", ""),
        ("(.?){999}x", "warning"),
        ("[[a", "error"),
    ],
)
def test_impersonation(shop, pattern, grade):
    findings = lint(shop, f"{SUBMIT}QUEUE_SUPER_USER_MAY_IMPERSONATE = {pattern}")
    assert grades(findings, "impersonation-restricted") == grade


@pytest.mark.parametrize(
    ("lines", "version", "grade"),
    [
        (r"FS (.*) \1@other.test", "23.9", "error"),
        (r"FS (.*) \1@other.test", "23.0", ""),
        ("FS ^condor$ condor\nFS (.*) \\1@other.test", "24.0", ""),
        ("SSL (.*) condor@other.test", "24.0", ""),
    ],
)
def test_the_map_file(shop, lines, version, grade):
    text = (
        f"==> condor_config.local\n{POOL}{SUBMIT}CERTIFICATE_MAPFILE = /etc/condor/map\n"
        f"==> /etc/condor/map\n{lines}"
    )
    assert grades(lint(shop, text, version), "daemon-mapped-outside-domain") == grade


@pytest.mark.parametrize(
    ("text", "version", "grade"),
    [
        ("", "23.0", "warning"),
        ("", "23.9", ""),
        ("QUEUE_SUPER_USERS = root, condor, condor_pool", "23.0", ""),
        ("ALLOW_ADMINISTRATOR = root@t.test", "24.0", "warning"),
    ],
)
def test_a_token_before_fs(shop, text, version, grade):
    findings = lint(shop, f"{POOL}{MANAGER}{SUBMIT}{METHODS}IDTOKENS, FS\n{text}", version)
    assert grades(findings, "token-before-fs") == grade


@pytest.mark.parametrize(
    ("manager", "worker", "grade"),
    [
        ("", "", "error"),
        ("", "AUTH_SSL_CLIENT_CERTFILE = /etc/condor/host.pem", ""),
        ("AUTH_SSL_REQUIRE_CLIENT_MAPPING = true", "", ""),
        ("", "SEC_CLIENT_AUTHENTICATION_METHODS = IDTOKENS", ""),
    ],
)
def test_ssl_first(shop, manager, worker, grade):
    findings = lint(shop, two_hosts(manager, worker, METHODS + "SSL, IDTOKENS"))
    assert grades(findings, "ssl-without-certificate") == grade


@pytest.mark.parametrize(
    ("entry", "version", "grade"),
    [
        ("10.0.0.1", "24.0.2", "error"),
        ("$(FULL_HOSTNAME)", "24.2", "error"),
        ("10.0.0.1", "24.0.3", ""),
        ("10.0.0.1", "23.0", ""),
        ("10.0.0.0/24", "23.9", ""),
    ],
)
def test_single_addresses(shop, entry, version, grade):
    findings = lint(shop, f"{NO_AUTHENTICATION}ALLOW_ADMINISTRATOR = {entry}", version)
    assert grades(findings, "address-admits-all") == grade


@pytest.mark.parametrize(
    ("allowed", "grade"),
    [("", "warning"), ("ALLOW_WRITE = ep1", ""), ("ALLOW_WRITE = 10.0.*", "")],
)
def test_hosts_that_are_left_out(shop, allowed, grade):
    assert grades(lint(shop, two_hosts(allowed, ""), "8.8"), "host-not-allowed") == grade


@pytest.mark.parametrize(
    ("rule", "text", "grade"),
    [
        ("trust-domain-differs", two_hosts("", "TRUST_DOMAIN = other.test"), "warning"),
        ("trust-domain-differs", two_hosts("", "TRUST_DOMAIN = x", METHODS + "MUNGE"), ""),
        ("trust-domain-differs", f"CONDOR_HOST = a, b\n{MANAGER}{METHODS}FS, TOKEN", "error"),
        ("trust-domain-differs", two_hosts("", "").replace("UID_DOMAIN = t.test", ""), ""),
        ("uid-domain-differs", two_hosts(SUBMIT, "").replace("UID_DOMAIN = t.test", ""), ""),
        ("uid-domain-differs", two_hosts(SUBMIT, "UID_DOMAIN = x\nSLOT1_USER = slot1"), ""),
        ("uid-domain-differs", "MASTER_HA_LIST = SCHEDD", "warning"),
    ],
)
def test_domains(shop, rule, text, grade):
    assert grades(lint(shop, text), rule) == grade


@pytest.mark.parametrize(
    "line",
    [
        "POOL_PASSWORD = s3cr3t-s3cr3t-s3cr3t",
        "# old: eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0aa.s3cr3t-s3cr3t-s3cr3t",
        "FEED = https://me:s3cr3t@feed.t.test/",
        "SYNC_ARGS = --password s3cr3t",
    ],
)
def test_a_secret_is_found_and_not_shown(shop, line):
    (found,) = (each for each in lint(shop, line) if each.rule == "credential-in-config")
    assert found.line == 1
    assert "s3cr3t" not in as_text(found)


def test_a_secret_in_a_site_is_found_and_not_shown(shop):
    found = shop.finding(HTCONDOR + 'htcondor { STARTER_JOB_ENVIRONMENT = "API_KEY=s3cr3t" }')
    assert (found.rule, found.file) == ("secret-in-file", str(shop.site))
    assert "s3cr3t" not in as_text(found)


@pytest.mark.parametrize(
    "line",
    [
        "SEC_PASSWORD_FILE = pool_password",
        "POOL_PASSWORD = /etc/condor/password",
        "USE_TOKEN = true",
        "MY_SECRET = $ENV(SECRET)",
        "# http://user:password@proxy:3128",
    ],
)
def test_what_only_looks_like_a_secret(shop, line):
    assert not grades(lint(shop, line), "credential-in-config")


@pytest.mark.parametrize("auth", ["host_based", "[fs, password]", "[munge]", "[kerberos]", "[ssl]"])
@pytest.mark.parametrize("auth_dir", ["", ', auth_dir = "/shared/auth"'])
def test_a_deliberate_choice_of_methods_is_no_error(shop, auth, auth_dir):
    findings = shop.findings(f"{HTCONDOR}htcondor {{ auth = {auth} }}\n{QUEUE % auth_dir}")
    assert all(each.severity != "error" for each in findings), findings


@pytest.mark.parametrize(
    ("setting", "rule"),
    [
        ("auth = [fs]", "authentication-local-only"),
        ("auth = [fs, fs_remote]", "fs-remote-without-dir"),
        ('submit = login, SEC_DEFAULT_CRYPTO_METHODS = "AES"', "ciphers-break-udp"),
        ('ALLOW_ADMINISTRATOR = "*"', "everyone-allowed"),
        ('on work { TRUST_DOMAIN = "other.test" }', "trust-domain-differs"),
        ('ALLOW_DAEMON = "condor@t.test/10.77.0.0/24"', "host-not-allowed"),
    ],
)
def test_the_same_faults_in_a_site(shop, setting, rule):
    found = shop.finding(f"{HTCONDOR}htcondor {{ {setting} }}\n")
    assert (found.rule, found.file) == (rule, str(shop.site))


@pytest.mark.parametrize(
    "text", [METHODS + "FS, FS_REMOTE", "ALLOW_WRITE = *@t.test", "ALLOW_DAEMON = $(ELSEWHERE)"]
)
def test_a_fragment_is_not_blamed_for_what_it_lacks(shop, text):
    path = shop.write(f"{MANAGER}{text}\n", "50-security.conf")
    assert not hacfg.lint(path, htcondor_version="24.0").diagnostics
