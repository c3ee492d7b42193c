"""The edges of the rules on map files. tests/real/test_map_files.py has a daemon read them."""

import pytest

from tests.support import examples
from tests.support.examples import Example

SUBMIT = "use ROLE: Submit\nCONDOR_HOST = cm.t.test\nUID_DOMAIN = t.test\n"
AUTH = "CERTIFICATE_MAPFILE = /etc/condor/map\n"
SLASHES = AUTH + "CERTIFICATE_MAPFILE_ASSUME_HASH_KEYS = true\n"
USERS = "SCHEDD_CLASSAD_USER_MAP_NAMES = G\nCLASSAD_USER_MAPFILE_G = /etc/condor/map\n"
ADMIN = "ALLOW_ADMINISTRATOR = boss@t.test\n"


def lint(shop, config, lines):
    text = f"==> condor_config.local\n{SUBMIT}{config}\n==> /etc/condor/map\n{lines}\n"
    findings = examples.run(Example(True, {"htcondor": "24.0"}, text), shop)
    return [each for each in findings if "map" in each.rule]


@pytest.mark.parametrize(
    ("config", "lines", "said"),
    [
        (AUTH, "SSL alice", "2 of its three fields"),
        (AUTH, 'SSL "^/CN=Alice alice', "2 of its three fields"),
        (AUTH, "SSL ^(a alice", "missing closing parenthesis"),
        (AUTH, "SCITOKEN ^https://a, alice", "did you mean `SCITOKENS`?"),
        (AUTH, "* alice bob", "not the name of a method"),
        (AUTH, "TOKEN ^alice@ bob", "not consulted for IDTOKENS"),
        (AUTH, "SSL /^.CN=a$/ alice", "part of its pattern"),
        (AUTH, "SSL ^/CN=Alice Jones alice", "maps to `Jones`"),
        (AUTH, r"FS ^a.*$ \1@t.test", r"no group for `\1`"),
        (SLASHES, "SSL /DC=org/CN=Alice alice", "put the key in quotes"),
        (SLASHES, 'SSL "^/DC=org/CN=Alice$" alice', "plain text"),
        (SLASHES, r"FS (.*) user", "plain text"),
        (SLASHES, "SCITOKENS https://a.test/ alice", "no comma"),
        (USERS, "* alice physics, chemistry", "the rest is ignored"),
        (USERS, "alice physics", "2 of its three fields"),
        (USERS, "* ^atlas.* atlas", "plain text"),
        (USERS, "* alice physics\n* alice chemistry", "never reached"),
        (AUTH, "FS (.*) \\1\nFS ^a$ b\nFS ^c$ d", "never reached, nor are 1 more"),
        ("KERBEROS_MAP_FILE = /etc/condor/map\n", "A.TEST = a.test\nB.TEST", "no domain"),
        (AUTH, "@include", "names no file"),
        (AUTH, "@include map.d\n==> /etc/condor/map.d/10\nSSL alice", "three fields"),
        (AUTH, "@include more\n==> /etc/condor/more\n@include map", "may not include"),
        (AUTH + ADMIN, "SSL ^/ boss", "every certificate to boss"),
        (AUTH + ADMIN, "SSL .* boss", "no certificate to boss"),
        (SLASHES, "SCITOKENS /.*/ pilot", "any issuer to pilot"),
        (USERS, "\n".join(f"* user{n} a, b" for n in range(50)), "the rest is ignored"),
    ],
)
def test_a_mistake_is_one_finding(shop, config, lines, said):
    (finding,) = lint(shop, config, lines)
    assert said in finding.prose
    assert "/etc/condor/m" in finding.file


@pytest.mark.parametrize(
    ("config", "lines"),
    [
        (AUTH, '# a comment\n\n  ssl "^/CN=Alice Jones$" alice # hers\nFS (.*) \\1'),
        (AUTH, "SSL /DC=org/CN=Alice alice\nPASSWORD (.*) \\1"),
        (AUTH, "SSL ^/ guest"),
        (AUTH, "SCITOKENS .* PLUGIN:*"),
        (AUTH + "DENY_WRITE = *@banned\n", "SCITOKENS .* nobody@banned"),
        (AUTH + "AUTH_SSL_REQUIRE_CLIENT_CERTIFICATE = true\n", "SSL .* guest"),
        (AUTH + "SEC_DEFAULT_AUTHENTICATION_METHODS = FS\n", "SCITOKENS .* pilot"),
        (AUTH, "@include map.d\n==> /etc/condor/map.d/10.rpmsave\nSSL alice"),
        (AUTH, "FS (a+)+$ b\nFS ^[[:alpha:]]$ c"),
        (SLASHES, 'SSL "/DC=org/CN=*.t.test" host\nFS /^A(.)/i \\1\nFS a.b c'),
        (USERS, "* alice a,b\n* alice a,b\nother alice c\n* /.*/ guests"),
        (USERS + "CLASSAD_USER_MAP_PREFIX_G = true\n", "* /home/a.* first\n* /data second"),
    ],
)
def test_a_sound_map_has_no_finding(shop, config, lines):
    assert lint(shop, config, lines) == []


def test_a_map_in_the_config_is_read_too(shop):
    config = "SCHEDD_CLASSAD_USER_MAP_NAMES = G\nCLASSAD_USER_MAPDATA_G @=end\n* a b\n* c\n@end"
    (finding,) = lint(shop, config, "")
    assert finding.span.text == "* c"


def test_a_map_with_crlf_is_an_error(shop):
    (finding,) = lint(shop, USERS, "* alice physics\r\n* bob physics\r\n* eve physics")
    assert (finding.rule, finding.line) == ("bad-map-line", 1)
    assert "CRLF" in finding.message


def test_a_site_has_its_map_checked(shop):
    shop.write("* alice physics, chemistry\n", "map")
    finding = shop.finding("""
        site t { domain = "t.test", os = debian13 }
        role head { hosts h1 }
        file "/etc/condor/map" { source = "map", hosts = head }
        htcondor {
          version = "24.0", managers = head, submit = head, execute = head
          SCHEDD_CLASSAD_USER_MAP_NAMES = [G], CLASSAD_USER_MAPFILE_G = "/etc/condor/map"
        }""")
    assert (finding.rule, finding.line) == ("bad-map-line", 1)
    assert finding.file.endswith("map")


def test_a_dead_line_for_a_caller_who_has_a_name_anyway_is_a_warning(shop):
    found = lint(shop, AUTH, "FS /^condor$/ condor@elsewhere")
    assert [(each.rule, each.severity) for each in found] == [
        ("bad-map-line", "warning"),
        ("daemon-mapped-outside-domain", "warning"),
    ]
