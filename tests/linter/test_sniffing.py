"""What a loose file is taken for, and how `lint` names what it did not read."""

import pytest

import hacfg
from hacfg.linter.sniffing import Other, kind_of
from tests.support.command import run

CLUSTER = "ClusterName=c\nSlurmctldHost=head1\n"


@pytest.mark.parametrize(
    ("name", "text", "read_as"),
    [
        ("job_container.conf", "BasePth=/x", "slurm/job_container.conf"),
        ("job_container.conf.j2", "BasePth=/x", "slurm/job_container.conf"),
        ("private-tmp", "NodeName=n1 BasePath=/x", "slurm/job_container.conf"),
        ("gpus.conf", "NodeName=n1 Name=gpu File=/dev/nvidia0", "slurm/gres.conf"),
        ("nodes.conf", "NodeName=n1 CPUs=4", "slurm/slurm.conf"),
        ("queues", "PartitionName=p \\\n  State=UP \\\n  Nodes=ALL", "slurm/slurm.conf"),
        ("02-slurm.conf", "JOB_ROUTER_ROUTE_A @=end\n@end", "condor/config.d/02-slurm.conf"),
        ("energy", "EnergyIPMIFrequency=30", "slurm/acct_gather.conf"),
        ("pyxis.conf", "required /usr/lib/spank_pyxis.so a=1", "slurm/plugstack.conf"),
        ("pool", "use ROLE : Execute", "condor/config.d/pool"),
        ("pool", "CONDOR_HOTS=cm", "condor/config.d/pool"),
        ("pool", "condor_host = cm", "condor/config.d/pool"),
        ("pool", "OUR_GROUP = physics", "condor/config.d/pool"),
        ("pool", "[managers]\nCONDOR_HOST=cm", "condor/config.d/pool"),
    ],
)
def test_a_file_of_a_scheduler(shop, name, text, read_as):
    assert kind_of(shop.write(f"{text}\n", name)) == f"/etc/{read_as}"


@pytest.mark.parametrize(
    ("name", "text", "what"),
    [
        ("job", "executable = a\nlog = $(CLUSTER).log\nrequest_cpus = 1\nqueue 2", "submit file"),
        ("job.sub", "LOG = a.log", "submit file"),
        ("flow", 'JOB A a.sub\nVARS A x="1"', "DAGMan"),
        ("condor_mapfile", 'SSL "/DC=org/CN=a" a\nFS (.*) \\1', "map file"),
        ("condor", "export CONDOR_CONFIG=/opt/c\nLIMIT=1", "environment"),
        ("slurmd", 'SLURMD_OPTIONS="-Z"', "cannot tell"),
        ("override.conf", "[Service]\nType=simple\nLimitNOFILE=1\nUser=slurm", "systemd"),
        ("server.conf", "[mysqld]\nport=3306\ninnodb_log_file_size=64M", "INI"),
        ("checks", "* || export TS=1\n* || check_fs_mount_rw /tmp", "NHC"),
        ("knl_generic.conf", "AllowUserBoot=root", "Slurm's"),
        ("prolog", "#!/bin/sh\nJOB=$(hostname)\nDIR=/tmp", "script"),
        ("enroot.conf", "ENROOT_RUNTIME_PATH=/run/enroot", "cannot tell"),
        ("app.conf", "LogFile=/var/log/a\nListen=80\nWorkers=2", "cannot tell"),
    ],
)
def test_any_other_is_named_as_such(shop, name, text, what):
    path = shop.write(f"{text}\n", name)
    assert isinstance(kind_of(path), Other)
    with pytest.raises(OSError, match=what):
        hacfg.lint(path)
    result = hacfg.lint(shop.write(CLUSTER, "slurm.conf"), path)
    assert any(each.startswith(str(path)) and what in each for each in result.not_checked)


def test_an_example_beside_slurm_conf_is_not_in_use(shop):
    shop.write(CLUSTER, "slurm.conf")
    path = shop.write("ProfileHDF5Dir=/profiles\n", "acct_gather.conf.example")
    result = hacfg.lint(shop.folder)
    assert result.ok
    assert any(each.startswith(str(path)) for each in result.not_checked)


def test_what_nothing_read_on_a_host_is_listed_once(shop):
    for host in ("head1", "n1"):
        shop.write(CLUSTER + "Include nodes.conf\n", f"{host}/etc/slurm/slurm.conf")
        for name in ("nodes.conf", "old.conf", "prolog.d/a", "jwt.key"):
            shop.write("", f"{host}/etc/slurm/{name}")
    listed = [each for each in hacfg.lint(shop.folder).not_checked if "/etc/slurm" in each]
    assert listed == ["what is in old.conf and prolog.d/a of /etc/slurm, which hacfg does not read"]


def test_import_names_what_it_leaves(shop):
    shop.write("CONDOR_HOST = cm\n", "hosts/cm/etc/condor/condor_config.local")
    shop.write("MAX_JOBS_RUNNING = 1\n", "hosts/cm/etc/condor-ce/config.d/own")
    done = run(shop.folder, "import", "hosts", "-o", "site.hac")
    assert "/etc/condor-ce" in done.stdout + done.stderr
    shop.write("BasePath=/local\n", "job_container.conf")
    done = run(shop.folder, "import", "job_container.conf", "-o", "other.hac")
    assert "job_container.conf alone cannot" in done.stderr
