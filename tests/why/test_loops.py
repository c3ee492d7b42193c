"""`why` shows the cell, the statement, and what an override replaced."""

from tests.support.command import run
from tests.support.sites import HTCONDOR, SLURM
from tests.support.tables import NETBOX, SITE, save, written


def why(shop, text, *question):
    return run(shop.folder, "why", shop.write(text), *question).stdout


def test_a_fact_shows_the_host_s_own_row_and_no_other_column(shop):
    save(shop, written([[row[0], "hunter2", row[1], *row[3:]] for row in NETBOX]))
    for option, statement in (("NodeAddr", "address = n.ip"), ("Features", "= n.features")):
        answer = why(shop, SITE, "c10", option)
        assert statement in answer
        assert "nodes.csv:5  .,.......,c10,std,leaf1,10.77.2.10/16" in answer
        assert "nodes.csv:2" not in answer


def test_an_option_shows_its_cell_in_a_block_with_a_made_name(shop):
    save(shop, "name,node,days\na,n1,1\nb,n2,2\n", "t.csv")
    body = 'partition "p_${r.name}" { nodes = r.node, MaxTime = "${r.days}-0" }'
    answer = why(shop, f'{SLURM}slurm {{ for r in "t.csv" {{ {body} }} }}', "n2", "MaxTime")
    assert "t.csv:3  b,n2,2" in answer
    assert "t.csv:2" not in answer


def test_an_override_shows_what_it_replaced(shop):
    for site, block, host, key in (
        (SLURM, "slurm", "n1", "KillWait"),
        (HTCONDOR, "htcondor", "n1", "UPDATE_INTERVAL"),
    ):
        text = f"{site}{block} {{ {key} = 40s }}\n{block} {{ override {key} = 50s }}"
        kept, _, lost = why(shop, text, host, key).partition("  overrides\n")
        assert f"override {key} = 50s" in kept
        assert lost.count(f"{key} = 40s") == 1
