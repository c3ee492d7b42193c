"""The files of Slurm's plugins: their findings, the places of those, and bad input."""

import tomllib

import pytest

import hacfg
from hacfg.slurm.tables import CATALOG
from tests.support import examples
from tests.support.command import run
from tests.support.plugin_files import CASES, TREE, YAML
from tests.support.refusals import example_of, files_of
from tests.support.sites import HTCONDOR, SLURM

TMPFS = SLURM + 'slurm { JobContainerType = "job_container/tmpfs", PrologFlags = [Contain] }\n'
EVERYWHERE = "head + work + login"


def lint(shop, text, release="26.05"):
    return examples.run(example_of("slurm", files_of("slurm", text), release), shop)


def named(findings):
    return [f"{each.severity} {each.rule}" for each in findings]


def file(shop, path, text, hosts=EVERYWHERE):
    name = path.rpartition("/")[2]
    shop.write(text, name)
    return f'file "{path}" {{ source = "{name}", hosts = {hosts} }}\n'


@pytest.mark.parametrize(
    ("release", "text", "found"), [(it, *case) for it, cases in CASES.items() for case in cases]
)
def test_one_mistake_is_one_finding(shop, release, text, found):
    findings = lint(shop, text, release)
    assert named(findings) == ([found] if found else []), [each.prose for each in findings]


@pytest.mark.parametrize(
    ("old", "new", "line", "marked"),
    [
        ("s[1-2]", '"s[1-3]" # größer', 6, "s[1-3]"),
        ("nodes: n[3-4]", "nodes: n[3-4]\n        speed: 1", 11, "speed"),
        ("- topology: fabric", "# größer\n- topolgy: fabric", 2, "topolgy"),
    ],
)
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_the_place_of_a_finding_in_yaml(shop, start, old, new, line, marked):
    path = shop.write(start + TREE.removeprefix(YAML).replace(old, new), "topology.yaml")
    (finding,) = hacfg.lint(path).diagnostics
    assert (finding.line, finding.span.text) == (line, marked)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("- " * 50_000 + "a\n", "over-limit"),
        ("- a: 1\n" * 5_000, "over-limit"),
        ("flat: true\n#\x01\n", "syntax-error"),
        ("- ? [a]\n  : b\n  flat: true\n", "unknown-option"),
        ("flat: 'true\n", "syntax-error"),
        ('ring: { rings: { ring: r, nodes: "n[1-99999999999]" } }\n', "invalid-value"),
    ],
    ids=range(6),
)
def test_bad_yaml_is_a_finding(shop, text, rule):
    findings = hacfg.lint(shop.write(text, "topology.yaml")).diagnostics
    assert [each.rule for each in findings] == [rule]


@pytest.mark.parametrize("name", ["topology.yaml.j2", "plugstack.conf"])
def test_a_template_is_named_and_not_judged(shop, name):
    result = hacfg.lint(shop.write("{% for a in b %}\n{{ a }} x\n{% endfor %}\n", name))
    assert result.diagnostics == ()
    assert any(name in each for each in result.not_checked)


def test_a_password_is_never_quoted(shop):
    text = "==> acct_gather.conf\nEnergyIPMIPassword=swordfish\nProfileInfluxDBPass=swordfish"
    findings = lint(shop, text)
    assert findings
    assert not any("swordfish" in each.prose + each.span.source.shown.text for each in findings)


def test_the_catalog_is_sound():
    document = tomllib.loads(CATALOG.rest.path.read_text(encoding="utf-8"))
    for name, entries in document.items():
        assert list(CATALOG.table(name)) == list(entries)
        assert all(CATALOG.table(it.values) for it in CATALOG.table(name).values() if it.values)
    assert all(spec.plugins for spec in CATALOG.table("acct-gather").values())


@pytest.mark.parametrize("more", ["", "slurm { configless = true }\n"])
@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("job_container.conf", "BasePath=/local Dir=/tmp", "error unknown-option"),
        ("job_container.conf", "BasePath=/tmp", "warning namespace-path-unusable"),
        ("job_container.conf", "BasePath=/shared/jobs", "error namespace-path-unusable"),
        ("plugstack.conf", "requires one.so", "error syntax-error"),
        ("acct_gather.conf", "ProfileHDF5Dir=/profiles", "error option-without-plugin"),
    ],
)
def test_a_companion_gets_the_same_checks(shop, more, path, text, found):
    site = TMPFS if path == "job_container.conf" else SLURM
    finding = shop.finding(site + more + file(shop, f"/etc/slurm/{path}", f"# ours\n{text}\n"))
    assert named([finding]) == [found]
    assert (finding.file, finding.line) == (str(shop.folder / path), 2)


@pytest.mark.parametrize(
    ("site", "path", "text", "rule"),
    [
        (HTCONDOR, "/etc/condor/config.d/90-own", "MAX_JOBS_RUNING = 1", "unknown-option"),
        (
            HTCONDOR + "htcondor { verbatim 'include : /etc/condor/own' }\n",
            "/etc/condor/own",
            "WANT_SUSPEND = (1 +",
            "bad-expression",
        ),
        (
            SLURM + "slurm { verbatim 'Include own' }\n",
            "/etc/slurm/own",
            "Kill=1",
            "unknown-option",
        ),
    ],
)
def test_so_does_a_drop_in_or_an_include(shop, site, path, text, rule):
    finding = shop.finding(site + file(shop, path, f"{text}\n"))
    assert (finding.rule, finding.file) == (rule, str(shop.folder / path.rpartition("/")[2]))


def test_a_shipped_file_is_planned_as_a_whole_and_named_by_import(shop):
    def site(text):
        return TMPFS + file(shop, "/etc/slurm/job_container.conf", text)

    shop.build(site("NodeName=n1 BasePath=/local\n"))
    shop.write(site("NodeName=n1 BasePath=/nvme\n"))
    plan = run(shop.folder, "plan", "site.hac", "--against", "out")
    assert "job_container.conf" in plan.stdout
    done = run(shop.folder, "import", "out", "-o", "imported.hac")
    assert done.returncode == 0, done.stderr
    assert "job_container.conf" in (shop.folder / "imported.hac").read_text() + done.stderr


@pytest.mark.parametrize(
    ("hosts", "line", "found"),
    [
        ("ctl1", "JobSubmitPlugins=lua", ["error needed-file-missing"]),
        ("n1", "JobSubmitPlugins=lua", []),
        ("ctl1", "Prolog=/etc/slurm/prolog", []),
        ("n1", "Prolog=prolog", ["warning needed-file-missing"]),
        ("n1", "Prolog=/opt/prolog\nEpilog=/etc/slurm/epilog.d/*", []),
        ("n1", "NodeFeaturesPlugins=helpers", ["error needed-file-missing"]),
        ("n1", "JobContainerType=tmpfs\nPrologFlags=Contain", ["error needed-file-missing"]),
        ("ctl1", "JobContainerType=tmpfs\nPrologFlags=Contain", ["warning needed-file-missing"]),
    ],
)
def test_only_a_host_that_needs_a_file_lacks_it(shop, hosts, line, found):
    shop.write(files_of("slurm", line)["slurm.conf"], f"hosts/{hosts}/etc/slurm/slurm.conf")
    findings = hacfg.lint(shop.folder / "hosts", slurm_version="24.11").diagnostics
    assert named(findings) == found


def test_a_site_that_ships_no_file_for_its_plugin_still_builds(shop):
    shop.build(TMPFS + "slurm { JobSubmitPlugins = [lua] }", warnings=["needed-file-missing"] * 2)


def test_a_misspelt_path_is_one_finding(shop):
    site = SLURM + "slurm { JobSubmitPlugins = [lua] }\n"
    finding = shop.finding(site + file(shop, "/etc/slurm/jobsubmit.lua", "return 0\n"))
    assert finding.rule == "companion-path-differs"
