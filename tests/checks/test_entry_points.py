"""HTCondor-CE's files are checked as a pool of their own."""

import hacfg
from tests.support.sites import HTCONDOR

POOL = "CONDOR_HOST = cm.t.test\nuse ROLE: Submit\nUID_DOMAIN = t.test\n"
SITE = HTCONDOR + 'file "/etc/condor-ce/config.d/99.conf" { source = "ce.conf", hosts = login }\n'


def lint(shop, files, at="ce1"):
    for path, text in files.items():
        shop.write(text, f"ce1/etc/{path}")
    return hacfg.lint(shop.folder / at, htcondor_version="24.0")


def rules(findings):
    return [each.rule for each in findings]


def test_it_is_found_with_or_without_a_pool_and_by_its_own_folder(shop):
    files = {"condor-ce/config.d/99.conf": "ALLOW_ADMINISTRATOR = *"}
    for at in ("ce1", "ce1/etc/condor-ce"):
        assert rules(lint(shop, files, at).diagnostics) == ["everyone-allowed"]
    result = lint(shop, {"condor/condor_config.local": POOL})
    assert rules(result.diagnostics) == ["everyone-allowed"]
    assert any("/usr/share/condor-ce" in each for each in result.not_checked)


def test_it_is_not_compared_with_the_pool(shop):
    own = "UID_DOMAIN = users.htcondor.org\nDAEMON_LIST = $(DAEMON_LIST), CREDD"
    files = {"condor/condor_config.local": POOL, "condor-ce/config.d/99.conf": own}
    assert lint(shop, files).diagnostics == ()


def test_its_own_root_file_says_what_is_read(shop):
    files = {
        "condor-ce/condor_config": "LOCAL_CONFIG_DIR = /etc/condor-ce/own",
        "condor-ce/own/1": "MAX_JOBS_RUNING = 5",
        "condor-ce/config.d/99.conf": "ALLOW_ADMINISTRATOR = *",
    }
    assert rules(lint(shop, files).diagnostics) == ["unknown-option"]


def test_a_site_has_it_checked(shop):
    shop.write("\nALLOW_ADMINISTRATOR = *\n", "ce.conf")
    finding = shop.finding(SITE)
    assert (finding.rule, finding.line, finding.hosts) == ("everyone-allowed", 2, ("login1",))


def test_a_site_may_not_pass_a_password_through_its_macros(shop):
    shop.write("X = swordfish42\nDB_PASSWORD = $(X)\n", "ce.conf")
    findings = shop.findings(SITE)
    assert "secret-in-file" in rules(findings)
    assert "swordfish" not in " ".join(each.prose for each in findings)


def test_the_routers_spool_is_still_read_under_a_composed_name(shop):
    shop.write("JOB_ROUTER_SCHEDD2_SPOOL = /var/lib/condor/spool", "ce1/etc/condor-ce/config.d/1")
    assert hacfg.lint(shop.folder / "ce1", htcondor_version="25.14").diagnostics == ()
