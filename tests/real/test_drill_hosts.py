"""The drill's hosts: what they are given, what they cannot reach, and how they end."""

import hashlib
import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from attrs import evolve

from hacfg.drill import drill as run_drill
from hacfg.drill.errors import Failed
from hacfg.drill.hosts import rootfs
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.seat import SUDOER
from hacfg.drill.report import as_table
from hacfg.drill.retry import until
from tests.support import drill
from tests.support.command import run, start
from tests.support.sites import ONE_CONTROLLER, ROOT
from tests.support.unprovisioned import unprovisioned

SMALL = ONE_CONTROLLER.replace("n[1-4] { address = 10.77.1.[1-4]", "n1 { address = 10.77.1.1")
SCRIPT = 'file "/etc/slurm/job_submit.lua" { source = "job_submit.lua", hosts = head }\n'


def family_of(pid):
    """A process and all its descendants."""
    children = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += task.read_text().split()
    return [int(pid), *(each for child in children for each in family_of(child))]


def living(pids):
    def lives(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    return [pid for pid in pids if lives(pid)]


def cgroup_of(pids):
    """The name of the drill's own, which holds those of its hosts."""
    listed = subprocess.run(["cat", *(f"/proc/{pid}/cgroup" for pid in pids)], capture_output=True)
    return re.search(r"hacfg-drill\.\w+", listed.stdout.decode())[0]


def cgroup_exists(name):
    script = 'mount -t cgroup2 cgroup2 /mnt && test -d "/mnt/$0"'
    done = subprocess.run(["unshare", "--mount", "--cgroup", "sh", "-c", script, name])
    return done.returncode == 0


def outside():
    files = ("self/mountinfo", "net/route", "sys/kernel/hostname")
    return [Path("/proc", name).read_text() for name in files], sorted(
        Path("/sys/class/net").iterdir()
    )


def test_hosts_have_what_the_site_declares():
    with drill.installed(ROOT / "specs/site.hac") as cluster:
        for host in cluster.hosts:
            for file in host.spec.folder.files:
                assert hashlib.sha256(host.read(file.path).encode()).hexdigest() == file.sha256
            for each in host.spec.folder.contents:
                owner, mode = host.run("stat", "--format=%U %a", each.path).split()
                assert (owner, int(mode, 8)) == (each.owner, each.mode)
        login, database = drill.named(cluster, "login1"), drill.named(cluster, "db1")
        assert login.run("hostname", "-f") == "login1.hpc.example.org\n"
        assert "inet 10.77.0.21/16" in login.run("ip", "address")
        assert login.run("id", "condor").startswith("uid=950(condor) gid=950(condor)")
        assert login.attempt("test", "-d", "/clients/slurm/state")
        assert not database.attempt("test", "-e", "/clients")
        assert not drill.named(cluster, "htc01").attempt("test", "-e", "/etc/munge/munge.key")


def test_hosts_have_no_way_out_and_cannot_tune_the_kernel():
    with drill.installed(ROOT / "specs/pool.hac") as cluster:
        host = drill.named(cluster, "cm1")
        routes = {line.split()[0] for line in host.run("ip", "route").splitlines()}
        peers = {str(each.spec.address) for each in cluster.hosts if each is not host}
        assert routes == {*peers, "198.19.255.254"}  # the admin's seat
        assert not host.attempt("test", "-w", "/proc/sys/fs/file-max")
        assert host.read("/proc/1/cgroup").endswith("0::/init.scope\n")
        assert host.read("/sys/fs/cgroup/init.scope/cgroup.procs") == "1\n"
        assert not host.read("/sys/fs/cgroup/cgroup.controllers").strip()
        bounds = [host.run("grep", "CapBnd", f"/proc/{pid}/status") for pid in (1, "self")]
        assert bounds[0] == bounds[1]
        assert host.run("script", "-qc", "tty", "/dev/null").strip() == "/dev/pts/0"
        assert not re.search("sys_module|sys_time|syslog", host.run("setpriv", "--dump"))


@pytest.mark.parametrize("subnet", ["10.9.0.0/24", "fd00:9::/64"])
def test_a_closed_network_drops_connections_from_outside_only(shop, subnet):
    open_subnet = subnet.replace("9", "8")
    site = shop.write(f"""
        site t {{ domain = "t.test", os = debian13 }}
        network lan {{ subnet = {open_subnet} }}
        network nat {{ subnet = {subnet}, inbound = false }}
        role head {{ network = lan, hosts head1 {{}} }}
        role far {{ network = nat, hosts far[1-2] {{}} }}
        htcondor {{ version = "23.9", managers = head, execute = far1, clients = far2 }}
    """)
    with drill.installed(site) as cluster:

        def connect(source, target):
            script = f": >/dev/tcp/{target}/9"
            return drill.named(cluster, source).attempt("bash", "-c", script, limit=3).error_summary

        assert "Connection refused" in connect("far1", "head1")
        assert "Connection refused" in connect("far2", "far1")
        assert connect("head1", "far1") == "bash did not answer"


def test_a_file_that_is_rewritten_is_never_missing_or_empty():
    with OuterNamespaces(drill.root()) as namespaces:
        host = Machine(namespaces, "h", ())
        file = Path(f"/proc/{host.power_on()}/root/etc/own.cnf")
        host.write("/etc/own.cnf", b"old")
        with ThreadPoolExecutor() as pool:
            writing = pool.submit(lambda: [host.write("/etc/own.cnf", b"new") for _ in range(5)])
            while not writing.done():
                assert file.read_bytes() in (b"old", b"new")
        assert file.read_bytes() == b"new"


def test_the_next_drill_removes_the_cgroup_of_one_whose_keeper_was_killed():
    with OuterNamespaces(drill.root()) as namespaces:
        Machine(namespaces, "h", {}).power_on()
        cgroup = (namespaces.tmp_dir / "cgroup").readlink().name
        with OuterNamespaces(drill.root()):
            assert cgroup_exists(cgroup)
        os.kill(namespaces.keeper, signal.SIGKILL)
    with OuterNamespaces(drill.root()):
        assert not cgroup_exists(cgroup)


def test_an_admin_reaches_bare_hosts_as_root_or_by_sudo(shop):
    before = outside()
    with unprovisioned(shop.write(SMALL)) as hosts:
        seat, head, node = hosts.seat, hosts["head1"], hosts["n1"]
        assert seat.attempt("ssh", "n1", "id -un").output == "root\n"
        done = seat.attempt("ssh", "n1.t.test", "id -un; sudo id -un", login=SUDOER)
        assert done.output == f"{SUDOER}\nroot\n"
        done = seat.attempt("clush", "-bw", "head1,n1", "systemctl is-active munge")
        assert done.output.endswith("head1,n1 (2)\n---------------\nactive\n")
        keys = {host.run("sha256sum", "/etc/munge/munge.key") for host in (head, node)}
        assert len(keys) == 2
        assert not head.read("/etc/slurm/slurm.conf")
        assert "serveraliveinterval 0" in seat.attempt("ssh", "-G", "n1").output
        assert "default" not in seat.attempt("ip", "route").output
        hosts.cluster.set_cable(node, plugged=False)
        assert not seat.attempt("ssh", "-o", "ConnectTimeout=1", "n1", "true")
        hosts.cluster.set_cable(node, plugged=True)
        assert seat.attempt("ssh", "n1", "true")
        assert outside() == before


def test_the_roots_own_ip_and_nft_do_where_the_machine_has_none(monkeypatch):
    monkeypatch.setattr("hacfg.drill.hosts.namespaces.shutil.which", lambda *_, **__: None)
    with drill.installed(ROOT / "specs/pool.hac") as cluster:
        assert "policy drop" in drill.named(cluster, "worker-1").run("nft", "list", "ruleset")


def test_a_secret_that_the_manifest_lacks_fails_the_drill(shop):
    built = drill.built_site(shop.write(SMALL))
    folders = built.manifest.folders
    manifest = evolve(
        built.manifest, folders={**folders, "work": evolve(folders["work"], secrets=())}
    )
    outcome = run_drill(evolve(built, manifest=manifest), drill.NoProgress(), drill.root())
    assert (outcome.ok, outcome.steps[-1].check) == (False, "munge-start")
    assert "munge on n1 did not start: munged: Error: Failed to find keyfile" in as_table(outcome)


def test_a_secret_that_others_can_read_fails_the_drill(shop):
    built = drill.built_site(shop.write(SMALL))
    work = built.manifest.folders["work"]
    work = evolve(work, secrets=tuple(evolve(each, mode=0o644) for each in work.secrets))
    manifest = evolve(built.manifest, folders={**built.manifest.folders, "work": work})
    outcome = run_drill(evolve(built, manifest=manifest), drill.NoProgress(), drill.root())
    assert (outcome.ok, outcome.steps[-1].check) == (False, "munge-start")
    assert "Keyfile is insecure" in as_table(outcome)


def test_a_daemon_that_dies_fails_the_drill_with_its_last_error(shop):
    drill.root()
    shop.write(SMALL + "slurm { JobSubmitPlugins = [lua] }\n" + SCRIPT)
    shop.write("this is not Lua", "job_submit.lua")
    done = run(shop.folder, "drill", "site.hac")
    assert done.returncode == 1
    assert "slurmctld on head1 exited with 1" in done.stdout
    assert "job_submit" in done.stdout.partition("head1:slurmctld.service")[2]


@pytest.mark.live
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_when_it_is_interrupted(shop, ending):
    drill.root()
    before = outside()
    shop.write(SMALL + 'htcondor { version = "23.9", managers = head, execute = work }')
    with start(shop.folder, "drill", "site.hac", "--keep") as process:
        next(line for line in process.stderr if "Slurm's daemons start" in line)
        family = family_of(process.pid)
        assert len(family) > 10
        cgroup = cgroup_of(family)
        assert cgroup_exists(cgroup)
        process.send_signal(ending)
        assert "Traceback" not in process.communicate()[1]

    def are_gone():
        if left := living(family):
            raise Failed(f"left: {left}")

    until(are_gone, 30 if ending == signal.SIGKILL else 1)
    assert process.returncode == (-ending if ending == signal.SIGKILL else 130)
    assert outside() == before
    assert not cgroup_exists(cgroup)


@pytest.mark.live
def test_a_kept_cluster_has_shells_until_it_is_taken_down(shop):
    shop.write(SMALL)

    def command(*flags, feed=""):
        return run(shop.folder, "drill", "site.hac", *flags, feed=feed)

    try:
        done = command("--keep", "--format=json", f"--rootfs={drill.root()}")
        assert json.loads(done.stdout)["ok"], done.stdout
        assert "hacfg drill site.hac --down" in done.stderr
        assert "is still up" in command("--keep").stderr
        assert "did you mean `login1`?" in command("--shell", "login").stderr
        shell = command("--shell", "login1", feed="hostname; sinfo -h -o %T; exit 7")
        assert (shell.stdout, shell.returncode) == ("login1\nidle\n", 7)
        namespace = command("--shell", "n1", feed="readlink /proc/1/ns/pid").stdout.strip()
        assert namespace in namespaces()
        shop.site.unlink()
    finally:
        done = command("--down")
    assert done.stdout == "the cluster of site.hac is down\n"
    assert namespace not in namespaces()
    assert command("--shell", "login1").returncode == 2


def namespaces():
    listed = subprocess.run("readlink /proc/*/ns/pid", shell=True, capture_output=True, text=True)
    return listed.stdout.split()


def test_a_root_without_the_daemons_is_refused(shop):
    drill.root()
    shop.write(SMALL)
    assert "is not a Debian root" in run(shop.folder, "drill", "site.hac", "--rootfs=.").stderr
    status = "Package: munge\nStatus: install ok installed\nVersion: 0.5.16-1\n"
    shop.write(status, "root/var/lib/dpkg/status")
    done = run(shop.folder, "drill", "site.hac", "--rootfs=root")
    assert done.returncode == 2
    assert "lacks packages that this site needs: slurm-client, slurmctld and slurmd" in done.stderr


def test_a_root_that_cannot_be_made_leaves_nothing_in_the_cache(shop):
    drill.root()
    shop.write(SMALL)
    cache = shop.folder / "cache"
    mirror = (shop.folder / "no-mirror").as_uri()
    done = run(shop.folder, "drill", "site.hac", HACFG_CACHE=str(cache), HACFG_MIRROR=mirror)
    assert done.returncode == 2
    assert "hacfg: cannot make a Debian 13 root" in done.stderr
    assert [path.name for path in cache.iterdir()] == ["debian13-systemd.lock"]


def test_the_releases_of_a_root_are_read_from_its_packages():
    packages = rootfs.installed(drill.root())
    assert (packages["condor"].series, packages["slurmctld"].series) == ((23, 9), (24, 11))
