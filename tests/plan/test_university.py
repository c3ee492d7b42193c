"""The plans for the university's two commonest changes are short, and say what they take."""

import re

from hacfg.compiler import compile_site
from hacfg.plan import plan
from hacfg.plan.render import as_text
from tests.support import university


def plan_after(edit, folder):
    """The rows of its changes, and the titles of its steps."""
    edit(site := university.copy_of_the_university(folder / "site"))
    compiled = compile_site(site)
    assert not compiled.findings
    text = as_text(plan(compiled, site, str(site.with_name("old"))))
    assert len(text.splitlines()) <= 50
    return re.findall(r"(?m)^  [-+~] (.*)\n +on (.*)", text), re.findall(r"(?m)^ +\d+\. (.*)", text)


def test_a_new_lab_takes_a_reconfigure_and_no_reboot(tmp_path):
    rows, steps = plan_after(university.add_lab, tmp_path)
    assert [(" ".join(what.split()[:2]), takes) for what, takes in rows] == [
        ("account lab41", "ctl[1-2]: sacctmgr"),
        ("qos p_lab41", "ctl[1-2]: sacctmgr"),
        ("partition lab41", "c[0401-0410]: reconfigure"),
        ("image of", "c[0001-0880],g[01-16]: rebuild, with no reboot"),
    ]
    assert [title.split()[0] for title in steps] == [
        *("Send", "Give", "Reconfigure", "Restart", "Install", "Rebuild", "Check")
    ]
    assert "the account lab41 and the QOS p_lab41" in steps[1]


def test_a_new_rack_boots_once_the_other_nodes_have_rebooted(tmp_path):
    rows, steps = plan_after(university.add_rack, tmp_path)
    assert [what for what, _ in rows] == [
        "40 hosts added to compute",
        "partition batch: Nodes c[0001-0880] → c[0001-0920]",
        "switch leaf24 Nodes=c[0881-0920]",
        "switch spine: Switches leaf[01-23] → leaf[01-24]",
        "image of compute: slurm.conf and topology.conf",
    ]
    assert steps[-4:-1] == [
        "Rebuild the image",
        "Drain and reboot c[0001-0880],g[01-16], in waves",
        "Boot c[0881-0920]",
    ]
