"""`hacfg import` never writes the stand-in for an expression of HTCondor's into a site."""

import pytest

from tests.importer.test_htcondor import EXECUTE, changed, imported, statements


def site_of(folder, text, version):
    (folder / "etc/condor").mkdir(parents=True)
    (folder / "etc/condor/condor_config.local").write_text(EXECUTE + text)
    result = imported(folder, version)
    assert not [line for line in statements(result) if "unrecorded" in line]
    return result


def test_what_a_dropped_metaknob_set_is_written_as_far_as_it_is_known(tmp_path):
    result = site_of(tmp_path, "use FEATURE : VMWARE\n", "24.0")
    assert "VM_TYPE = vmware" in statements(result)
    assert "also set VM_MEMORY" in result.text
    assert "VM_MEMORY" in changed(result)


@pytest.mark.parametrize(
    "text",
    [
        "use POLICY : DESKTOP\nSTART = $(START) && Disk > 4\n",
        "PREEMPT = Disk < 4\nuse POLICY : HOLD_IF_MEMORY_EXCEEDED\n",
        "NEGOTIATOR_PRE_JOB_RANK = $(NEGOTIATOR_PRE_JOB_RANK) + Disk\n",
        "use FEATURE : HPC_ANNEX\nANNEX_JOBS_EXCLUSIVELY = true\n",
    ],
)
def test_a_config_that_builds_on_one_comes_out_the_same(tmp_path, text):
    assert changed(site_of(tmp_path, text, "24.0")) == {}
