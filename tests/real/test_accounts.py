"""A real slurmdbd stores what a site's QOS and accounts say, and slurmctld obeys them."""

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.model.version import Version
from hacfg.plan.compare.slurm.accounts import clearing
from hacfg.slurm.tables import CATALOG
from tests.support.accounts import apply, database, site, sql
from tests.support.sites import Workshop
from tests.support.slurm import BOOKWORM, RELEASES, TRIXIE, Stopped

pytestmark = pytest.mark.live

TEXT = 'Bob\'s \\"lab\\" #1 | a=b; $(id) `id` * \\\\ é'
STORED_TEXT = "bob`s `lab` #1 | a=b; $(id) `id` * \\ é"
# For each option: as a site gives it, its column, and what that must hold. TRES 1 is cpu, 2 is
# memory and 4 is nodes.
OF_BOTH = {
    "GrpJobs": ("11", "grp_jobs", "11"),
    "GrpJobsAccrue": ("12", "grp_jobs_accrue", "12"),
    "GrpSubmitJobs": ("13", "grp_submit_jobs", "13"),
    "GrpTRES": ('"CPU=2k, mem=1536M"', "grp_tres", "1=2048,2=1536"),
    "GrpTRESMins": ('"cpu=123456789012"', "grp_tres_mins", "1=123456789012"),
    "GrpTRESRunMins": ('"node=15"', "grp_tres_run_mins", "4=15"),
    "GrpWall": ("2d", "grp_wall", "2880"),
    "MaxTRES": ('"mem=2TiB"', "max_tres_pj", "2=2097152"),
    "MaxTRESMins": ('"cpu=16"', "max_tres_mins_pj", "1=16"),
    "MaxTRESPerNode": ('["cpu=0", "mem=3G"]', "max_tres_pn", "1=0,2=3072"),
    "MinPrioThresh": ("17", "min_prio_thresh", "17"),
}
OF_QOS = OF_BOTH | {
    "Description": (f'"{TEXT}"', "description", STORED_TEXT),
    "Flags": ("[DenyOnLimit, NoDecay]", "flags", str(0x40 | 0x100)),
    "GraceTime": ("2m", "grace_time", "120"),
    "LimitFactor": ("2.5", "limit_factor", "2.5"),
    "MaxJobsAccruePerAccount": ("21", "max_jobs_accrue_pa", "21"),
    "MaxJobsAccruePerUser": ("22", "max_jobs_accrue_pu", "22"),
    "MaxJobsPerAccount": ("23", "max_jobs_pa", "23"),
    "MaxJobsPerUser": ("0", "max_jobs_per_user", "0"),
    "MaxSubmitJobsPerAccount": ("25", "max_submit_jobs_pa", "25"),
    "MaxSubmitJobsPerUser": ("26", "max_submit_jobs_per_user", "26"),
    "MaxTRESPerAccount": ('"cpu=27"', "max_tres_pa", "1=27"),
    "MaxTRESPerUser": ('"cpu=28"', "max_tres_pu", "1=28"),
    "MaxTRESRunMinsPA": ('"cpu=29"', "max_tres_run_mins_pa", "1=29"),
    "MaxTRESRunMinsPU": ('"cpu=30"', "max_tres_run_mins_pu", "1=30"),
    "MaxWall": ("90s", "max_wall_duration_per_job", "2"),
    "MinTRES": ('"node=1"', "min_tres_pj", "4=1"),
    "Preempt": ("[normal]", "preempt", "1"),
    "PreemptExemptTime": ("90s", "preempt_exempt_time", "90"),
    "PreemptMode": ("REQUEUE", "preempt_mode", "2"),
    "Priority": ("31", "priority", "31"),
    "UsageFactor": ("0.125", "usage_factor", "0.125"),
    "UsageThreshold": ("0.5", "usage_thres", "0.5"),
}
OF_ACCOUNT = OF_BOTH | {
    "Comment": ('"Grant A-1"', "comment", "grant a-1"),
    "DefaultQOS": ("normal", "def_qos_id", "1"),
    "Description": (f'"{TEXT}"', "description", STORED_TEXT),
    "Fairshare": ("41", "shares", "41"),
    "Flags": ("UsersAreCoords", "acct_table.flags", str(1 << 16)),
    "MaxJobs": ("42", "max_jobs", "42"),
    "MaxJobsAccrue": ("43", "max_jobs_accrue", "43"),
    "MaxSubmitJobs": ("44", "max_submit_jobs", "44"),
    "MaxWall": ('"1-12"', "max_wall_pj", "2160"),
    "Organization": ('"School of Physics"', "organization", "school of physics"),
    "Priority": ("45", "priority", "45"),
    "QOS": ("[normal]", "qos", "1"),
}
OPTIONS = {"qos": OF_QOS, "account": OF_ACCOUNT}
ROWS = {
    "qos": "qos_table WHERE name = '{}'",
    "account": "t_assoc_table JOIN acct_table ON acct = name WHERE user = '' AND name = '{}'",
}
PREEMPTING = "PreemptType = preempt/qos, PreemptMode = CANCEL\n"


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def host(release, tmp_path_factory):
    built = Workshop(tmp_path_factory.mktemp("site")).build(release.adopt(site("")))
    with database(release, built) as host:
        yield host


@pytest.fixture
def applied(release, host, tmp_path):
    """Applies some blocks, and checks that a second run sends nothing and changes nothing."""

    def applied(blocks):
        built = Workshop(tmp_path).build(release.adopt(site(blocks)))
        done = apply(host, built)
        assert done.returncode == 0, done.stdout + done.stderr
        before = dump(host)
        assert apply(host, built).stdout == "the database has every QOS and account already\n"
        assert dump(host) == before
        return done.stdout

    return applied


def dump(host):
    tables = ("qos_table", "acct_table", "cluster_table", "txn_table", "t_assoc_table")
    there = sql(host, "SHOW TABLES").split()
    return sql(host, "".join(f"SELECT * FROM {name};" for name in tables if name in there))


def stored(host, kind, name, *columns):
    row = sql(host, f"SELECT {', '.join(columns)} FROM {ROWS[kind].format(name)}")
    return [each.strip(",") for each in row.rstrip("\n").split("\t")]


def known(release, kind):
    table = CATALOG.table(kind)
    return {n: row for n, row in OPTIONS[kind].items() if table[n].known_to(Version(release.slurm))}


def block(kind, name, options):
    return f"{kind} {name} {{ {', '.join(f'{k} = {v}' for k, v in options.items())} }}\n"


@pytest.mark.parametrize("kind", OPTIONS)
def test_the_cases_cover_the_catalog(kind):
    specs = CATALOG.table(kind).values()
    assert {it.name for it in specs if not (it.alias or it.use)} - {"Parent"} == set(OPTIONS[kind])


@pytest.mark.parametrize("kind", OPTIONS)
@pytest.mark.parametrize("name", ["new", "old"])
def test_each_option_is_stored(release, host, applied, kind, name):
    options = known(release, kind)
    if name == "old":
        applied(block(kind, name, {}))
    applied(PREEMPTING + block(kind, name, {key: row[0] for key, row in options.items()}))
    found = stored(host, kind, name, *(row[1] for row in options.values()))
    assert dict(zip(options, found, strict=True)) == {k: row[2] for k, row in options.items()}


@pytest.mark.parametrize("kind", OPTIONS)
def test_a_dropped_option_stays_until_it_is_cleared_as_the_plan_says(release, host, applied, kind):
    options = known(release, kind)
    columns = [row[1] for key, row in options.items() if key not in ("Description", "Organization")]
    applied(block(kind, "bare", {}))
    applied(PREEMPTING + block(kind, "used", {key: row[0] for key, row in options.items()}))
    before = dump(host)
    applied(block(kind, "used", {}))
    assert dump(host) == before
    applied(block(kind, "used", {key: clearing(kind, key) for key in options}))
    found, bare = (stored(host, kind, name, *columns) for name in ("used", "bare"))
    pairs = zip(columns, found, bare, strict=True)
    assert [it for it in pairs if it[1] != it[2] and {*it[1:]} - {"", "0", "NULL"}] == []


def test_the_older_spellings_of_limits_are_their_tres(host, applied):
    applied(
        """
        qos older {
          GrpCPUs = 1, GrpMemory = 2GiB, GrpNodes = 3, GrpCPUMins = 4, GrpCPURunMins = 5
          MaxCPUs = 6, MaxNodes = 7, MaxCPUMins = 8, MaxCPUsPU = 9, MaxNodesPU = 10, MinCPUs = 1
        }"""
    )
    columns = "grp_tres grp_tres_mins grp_tres_run_mins max_tres_pj max_tres_mins_pj max_tres_pu"
    wanted = ["1=1,2=2048,4=3", "1=4", "1=5", "1=6,4=7", "1=8", "1=9,4=10", "1=1"]
    assert stored(host, "qos", "older", *columns.split(), "min_tres_pj") == wanted


def test_each_flag_and_mode_is_taken(release, applied):
    flags = CATALOG.table("qos-flag").values()
    names = [each.name for each in flags if each.known_to(Version(release.slurm))]
    for name in [*names, f"[{', '.join(names)}]"]:
        assert "Flags=" in applied(f"qos flagged {{ Flags = {name} }}")
    for mode in [*CATALOG.table("qos-preempt-mode"), "[GANG, SUSPEND]", "[CANCEL, WITHIN]"]:
        applied(f"{PREEMPTING}qos moded {{ PreemptMode = {mode} }}")


def test_a_list_loses_the_items_that_the_site_drops(host, applied):
    applied('qos listed { GrpTRES = "cpu=4,mem=1G", Flags = [NoDecay, DenyOnLimit] }')
    applied('qos listed { GrpTRES = "cpu=4", Flags = NoDecay }')
    assert stored(host, "qos", "listed", "grp_tres", "flags") == ["1=4", str(0x100)]


def test_two_qos_swap_which_preempts_which(release, host, applied):
    applied(PREEMPTING + "qos a { Preempt = [] }\nqos b { Preempt = a }")
    if release is BOOKWORM:  # its cache takes an emptied list for the QOS 0, and then sees loops
        applied("qos b { Preempt = [] }")
        host.run("systemctl", "restart", "slurmdbd")
        until(lambda: host.machine.run("sacctmgr", "show", "cluster"), ANSWER_TIMEOUT)
    applied(PREEMPTING + "qos a { Preempt = b }\nqos b { Preempt = [] }")
    listed = host.run("sacctmgr", "-nP", "show", "qos", "name=a,b", "format=Name,Preempt")
    assert listed.split() == ["a|b", "b|"]


def test_accounts_swap_places_and_keep_their_users(host, applied):
    applied("account up {}\naccount down { parent = up }")
    host.run("sacctmgr", "-i", "add", "user", "daemon", "account=down", "Fairshare=7")
    applied("account up { parent = down }\naccount down { parent = root, Fairshare = parent }")
    applied("account up {}\naccount down {}")  # with no `parent`, each stays where it is
    query = ("show", "association", "account=up,down", "format=Account,User,ParentName,Share")
    listed = host.run("sacctmgr", "-nP", *query).split()
    assert sorted(listed) == ["down|daemon||7", "down||root|parent", "up||down|1"]


def test_an_account_adds_to_the_qos_of_its_parent(host, applied):
    def allowed(options):
        applied(f"qos x {{}}\nqos y {{}}\naccount root {{ QOS += x }}\naccount Set {{ {options} }}")
        return host.run("sacctmgr", "-nP", "show", "association", "account=set", "format=QOS")

    assert allowed("QOS += y, DefaultQOS = y") == "normal,x,y\n"
    assert allowed('QOS += [y, "-normal"]') == "x,y\n"
    assert allowed("QOS = y") == "y\n"
    assert allowed("QOS += x") == "x,y\n"


def test_a_refusal_fails_with_the_command_and_slurms_words(release, host, applied, tmp_path):
    applied("qos gold {}\naccount rich { QOS = [normal, gold] }")
    host.run("sacctmgr", "-i", "add", "user", "bin", "account=rich", "DefaultQOS=gold")
    built = Workshop(tmp_path).build(release.adopt(site("account rich { QOS = normal }")))
    done = apply(host, built)
    assert done.returncode == 1
    assert "sacctmgr modify account where name=rich cluster=t set QOS=normal" in done.stderr
    assert "default qos" in done.stderr


def test_a_guest_changes_what_clusters_share_only_when_told_to(release, host, applied, tmp_path):
    applied("qos common { MaxWall = 4h }\naccount joint { Fairshare = 5 }")
    text = site("qos common { MaxWall = 1h }\nqos own { Priority = 1 }\naccount joint {}")
    text = text.replace("site t ", "site guest ").replace("joint {}", "joint { Fairshare = 9 }")
    text = text.replace('head1, password_file = "/etc/slurm/dbpass.conf"', '"db.example.org"')
    built, before = Workshop(tmp_path / "guest").build(release.adopt(text)), dump(host)
    done = apply(host, built)
    assert (done.returncode, dump(host)) == (1, before)
    assert "qos common has MaxWall=04:00:00, and the site has 01:00:00" in done.stderr
    assert apply(host, built, "-n", "-s", "common").stdout.count("sacctmgr") == 4
    assert dump(host) == before
    assert apply(host, built, "-s", "common").returncode == 0
    query = ("show", "association", "account=joint", "format=Cluster,Share")
    assert host.run("sacctmgr", "-nP", *query).split() == ["guest|9", "t|5"]
    assert stored(host, "qos", "common", "max_wall_duration_per_job") == ["60"]


LAB = """
Licenses = "matlab:9"
AccountingStorageTRES += "license/matlab"
qos NAME { GrpTRES = "license/matlab=2", MaxWall = 1h, Flags = DenyOnLimit }
account NAME {}
partition NAME { nodes = work, AllowAccounts = NAME, QOS = NAME }
"""


def test_a_first_start_and_a_new_lab(release, tmp_path):
    first = LAB.replace("NAME", "physics")
    second = first + LAB.replace("NAME", "biology").split("\n", 3)[3]
    old, new = (
        Workshop(tmp_path / name).build(release.adopt(site(text)))
        for name, text in (("old", first), ("new", second))
    )
    with database(release, old) as host:

        def submit(user, *flags):
            command = ("sbatch", "--hold", "--chdir=/tmp", *flags, "--wrap=:")
            return host.machine.run(*command, user=user)

        early = apply(host, old)
        assert (early.returncode, "no TRES license/matlab yet" in early.stderr) == (3, True)
        host.run("useradd", "ada")
        host.run("sacctmgr", "-i", "add", "user", "ada", "account=physics")
        host.start("slurmctld")
        host.wait_for("slurmctld", "Running as primary controller")
        assert "GrpTRES=license/matlab=2" in apply(host, old).stdout
        submit("ada", "-p", "physics", "-t", "60")
        with pytest.raises(Failed, match="QOSMaxWall"):
            submit("ada", "-p", "physics", "-t", "61")

        assert [line.split()[1:4] for line in apply(host, new).stdout.splitlines()] == [
            ["add", "qos", "name=biology"],
            ["add", "account", "name=biology"],
        ]
        host.run("useradd", "ben")
        host.run("sacctmgr", "-i", "add", "user", "ben", "account=biology")
        host.write(
            "/etc/slurm/slurm.conf", new.text(f"{new.folders['head1']}/etc/slurm/slurm.conf")
        )
        host.run("scontrol", "reconfigure")
        until(lambda: submit("ben", "-p", "biology", "-t", "1"), ANSWER_TIMEOUT, host.machine)
        with pytest.raises(Failed, match="Invalid account"):
            submit("ada", "-p", "biology", "-t", "1")


def test_without_them_the_controller_does_not_start(tmp_path):
    """Where `qos` is not enforced it starts, and the partition has no limits."""
    built = Workshop(tmp_path).build(
        site(LAB.replace("NAME", "physics") + "account root { QOS = normal }")
    )
    with database(TRIXIE, built) as host:
        host.start("slurmctld")
        with pytest.raises(Stopped, match="Partition physics has an invalid qos"):
            host.wait_for("slurmctld", "Running as primary controller")
