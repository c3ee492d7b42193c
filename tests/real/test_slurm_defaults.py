"""The real daemons confirm the defaults in the catalog, on which "No changes" rests.

A daemon must show the same with every default written out as with none. That proves only the
options that it shows, so the others are listed here: theirs were read in Slurm's source.
"""

import re

import pytest

from hacfg.drill.hosts import libmariadb
from hacfg.model.version import Version
from hacfg.munge.flags import FLAGS
from hacfg.slurm import defaults
from hacfg.slurm.file import canonical
from hacfg.slurm.tables import CATALOG
from tests.support.slurm import BOOKWORM, RELEASES, TRIXIE
from tests.support.slurm_reader import BARE, Refused, reader

PLACES = {"slurm": "config", "cgroup": "config", "node": "node n1", "partition": "partition p"}
FROM_THE_SOURCE = {
    "slurm": set(),
    "cgroup": {"SignalChildrenProcesses"},
    "node": {"CoreSpecCount", "MemSpecLimit", "RestrictedCoresPerGPU"},
    "partition": {"ExclusiveTopo", "ExclusiveUser", "PowerDownOnIdle"},
    "slurmdbd": {"AllResourcesAbsolute", "LogTimeFormat"},
}


OTHERS = [pytest.param(each, marks=pytest.mark.live) for each in RELEASES if each is not TRIXIE]


@pytest.fixture(scope="module", params=[TRIXIE, *OTHERS], ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def slurm(release):
    with reader(release) as it:
        yield it


def defaults_of(table, release):
    version = Version(release.slurm)
    known = (spec for spec in CATALOG.table(table).values() if spec.known_to(version))
    read = (spec for spec in known if not (spec.ignored and version.at_least(spec.ignored)))
    return {spec.name: text for spec in read if (text := spec.default_in(version))}


def written(options, separator="\n"):
    return "".join(f'{name}="{text}"{separator}' for name, text in options.items())


def unshown(table, options, shown):
    names = {canonical(table, name) for name in shown}
    return {name for name in options if canonical(table, name) not in names}


def view(slurm, /, **options):
    node, partition = (written(options.get(table, {}), " ") for table in ("node", "partition"))
    records = f"NodeName=n1 NodeAddr=10.77.0.1 {node}\nPartitionName=p Nodes=n1 {partition}\n"
    conf = BARE + written(options.get("slurm", {})) + records
    slurm.load({"slurm.conf": conf, "cgroup.conf": written(options.get("cgroup", {}))})
    return slurm.view()


@pytest.mark.parametrize("given", [{}, {"PriorityType": "priority/multifactor"}], ids=str)
def test_slurmctld(slurm, release, given):
    tables = {table: defaults_of(table, release) for table in PLACES}
    del tables["slurm"]["AccountingStoragePort"]  # which has it only with slurmdbd
    if release is BOOKWORM:  # which shows no plugin where it is to detect one
        del tables["cgroup"]["CgroupPlugin"]
    tables["slurm"] |= given
    bare = view(slurm, slurm=given)
    assert view(slurm, **tables) == bare
    for table, place in PLACES.items() if given else ():
        assert unshown(table, tables[table], bare[place]) <= FROM_THE_SOURCE[table]


def test_defaults_that_follow_from_other_options(slurm, release):
    version, select = Version(release.slurm), "select/cons_tres"
    config = view(slurm, slurm={"SelectType": select, "MessageTimeout": "40"})["config"]
    assert config["SelectTypeParameters"] == defaults.select_parameters(select, version).upper()
    assert config["UnkillableStepTimeout"] == f"{defaults.unkillable_step_timeout(40, version)} sec"


def test_a_default_line_passes_on_just_what_the_catalog_says(slurm, release):
    version, table = Version(release.slurm), CATALOG.table("partition")
    shown = (table[name] for name in table if name not in ("Default", "PowerDownOnIdle"))
    switches = [spec for spec in shown if spec.type == "bool" and spec.known_to(version)]
    lines = "".join(
        f"PartitionName=own{n} {spec.name}=YES\n"
        f"PartitionName=DEFAULT {spec.name}=YES\nPartitionName=heir{n}\n"
        f"PartitionName=DEFAULT {spec.name}=NO\n"
        for n, spec in enumerate(switches)
    )
    slurm.load({"slurm.conf": f"{BARE}NodeName=n1 NodeAddr=10.77.0.1\n{lines}"})
    found = slurm.host.show("partition")
    for n, spec in enumerate(switches):
        own, heir = (found[f"{it}{n}"] | {"PartitionName": ""} for it in ("own", "heir"))
        assert (own == heir) == spec.inherited, spec.name


def test_munged(slurm):
    said = re.findall(r"(--[\w-]+)=.*\[(.*)\]", slurm.host.run("munged", "--help"))
    shown = {flag: text for flag, text in said if FLAGS[flag].default}
    assert len(shown) >= 4
    assert shown == {flag: FLAGS[flag].default for flag in shown}


@pytest.mark.live
def test_slurmdbd(slurm, release):
    if release is BOOKWORM:
        pytest.skip("Debian 12's root has no slurmdbd")
    host, options = slurm.host, defaults_of("slurmdbd", release)
    host.run("install", "-d", "-o", "mysql", "/run/mysqld")
    slurm.start("mariadbd", "--user=mysql", ready="mariadb-admin ping")
    host.run("mariadb", feed="GRANT ALL ON *.* TO slurm@localhost IDENTIFIED BY 'test';")
    port = defaults_of("slurm", release)["AccountingStoragePort"]
    slurm.write({"slurm.conf": f"{BARE}AccountingStorageType=accounting_storage/slurmdbd\n"})
    own = (
        "DbdHost=head1\nStorageType=accounting_storage/mysql\nStorageUser=slurm\nStoragePass=test\n"
    )

    def shown(given):
        slurm.stop("slurmdbd")
        slurm.write({"slurmdbd.conf": own + written(given)})
        slurm.start("slurmdbd", ready="sacctmgr show cluster")
        text = host.run("sacctmgr", "show", "config")
        return dict(re.findall(r"^(?!BOOT_TIME)(\S+) *= (.*?) *$", text, re.MULTILINE))

    try:
        bare = shown({})
    except Refused as log:
        if not libmariadb.killed_slurmdbd(str(log)):
            raise
        libmariadb.replace(host.machine)
        bare = shown({})
    assert shown(options) == bare
    assert bare["AccountingStoragePort"] == port
    assert unshown("slurmdbd", options, bare) <= FROM_THE_SOURCE["slurmdbd"]
