import pytest

from tests.support.sites import HTCONDOR, SLURM
from tests.support.tables import save


def slurm_conf(shop, text):
    return shop.build(SLURM + text).text("work/etc/slurm/slurm.conf")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("slurm { KillWait = 40s }\nslurm { override KILLWAIT = 50s }", "KillWait=50\n"),
        ("slurm { override KillWait = 50s }\nslurm { KillWait = 40s }", "KillWait=50\n"),
        ('slurm { override state = "/shared/other" }', "StateSaveLocation=/shared/other\n"),
        ("slurm { partition all { override Default = false } }", "Nodes=n[1-4] Default=NO"),
        ("hardware std { override cpus = 2 }", " CPUs=2 "),
        ("slurm { Licenses = a, Licenses += b, override Licenses = c, Licenses += d }", "=c,d\n"),
        (
            "hardware h extends std { cpus = 1, override cpus = 7 }\nhardware g extends h {}\n"
            "role work { override hardware = g }",
            " CPUs=7",
        ),
    ],
)
def test_it_replaces_the_value_that_its_block_is_given(shop, text, expected):
    assert expected in slurm_conf(shop, text)


def test_it_can_unset(shop):
    assert "KillWait" not in slurm_conf(shop, "slurm { KillWait = 9s, override KillWait = unset }")


def test_an_empty_cell_overrides_nothing(shop):
    save(shop, "name,time\na,2h\nb,\n", "t.csv")
    body = "partition r.name { nodes = work, MaxTime = 1h, override MaxTime = r.time }"
    text = slurm_conf(shop, f'slurm {{ for r in "t.csv" {{ {body} }} }}')
    assert "=a Nodes=n[1-4] MaxTime=02:00:00" in text
    assert "=b Nodes=n[1-4] MaxTime=01:00:00" in text


def test_a_macro_of_the_site_s_own_stays_one(shop):
    tree = shop.build(HTCONDOR + "htcondor { define TIER = live, override TIER = trial }")
    assert "TIER = trial" in str(tree.snapshot())
    assert "TIER = live" not in str(tree.snapshot())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("slurm { override KillWait = 50s }", "nothing is overridden"),
        ("slurm { KillWait = 4s, override KilWait = 50s }", "did you mean `KillWait`?"),
        ("slurm { on n1 { Weight = 2 }, on n2 { override Weight = 3 } }", "nothing is overridden"),
        ("slurm { partition al { override nodes = n1 } }", "nothing is overridden"),
        ("slurm { KillWait = 4s, override KillWait = 5s, override KillWait = 5s }", "twice"),
        ("slurm { KillWait = 4s, override KillWait = soon }", "takes a duration"),
        ("slurm { KillWait = 4s, KillWait = 5s }", "write `override`"),
        ("let x = 1\noverride x = 2", "outside any block"),
    ],
)
def test_its_mistakes(shop, text, words):
    assert words in shop.finding(SLURM + text).prose
