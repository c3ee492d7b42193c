"""preflight.sh on the drill's hosts: as they are installed, and with one fault at a time."""

import base64
import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from hacfg.drill.slurm.unsupported import InstalledSlurm
from tests.support.drill import installed, named
from tests.support.preflight import SHELLS, Outcome, only
from tests.support.programs import require
from tests.support.sites import Workshop
from tests.support.slurm import FORKY

SITE = """
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
user slurm { uid = 64030 }
user condor { uid = 950 }
hardware std { sockets = 2, cores_per_socket = 2, memory = 8GiB }
hardware listed extends std { gpu { devices = "/dev/nvidia[0-1]" } }
hardware detected extends std { gpu { count = 2, AutoDetect = nvml } }
role head { hosts head[1-2] { address = 10.77.0.[1-2] } }
role work {
  hosts n1 { address = 10.77.1.1, hardware = listed }
  hosts n2 { address = "n2-ib.t.test", hardware = detected }
}
role htc { hosts x1 { hardware = std } }
storage shared { path = "/shared", mounted_on = head + work + htc }
file "/usr/local/sbin/prolog" { source = "prolog", hosts = work, mode = "0755" }
file "/etc/slurm/job_submit.lua" { source = "submit.lua", hosts = head }
file "/etc/systemd/system/slurmd.service.d/limits.conf" { source = "limits.conf", hosts = work }
slurm {
  version = "24.11", controllers = head, state = "/shared/state", nodes = work, configless = true
  accounting { hosts = head1, password_file = "/etc/slurm/dbpass.conf" }
  partition all { nodes = work }
  AuthAltTypes = [jwt]
  AuthAltParameters = ["jwt_key=/etc/slurm/jwt.key"]
  JobSubmitPlugins = [lua]
  Prolog = "/usr/local/sbin/prolog"
  PrologSlurmctld = "/opt/prolog"
}
htcondor {
  version = "23.9", managers = head, execute = htc, auth = [fs, idtokens, ssl]
  queue main { hosts = head, spool = "/shared/spool", auth_dir = "/shared/auth" }
  AUTH_SSL_CLIENT_CADIR = "/opt/ca"
  on head { AUTH_SSL_SERVER_CERTFILE = "/opt/ca/host.pem" }
}
allow slurmdbd-conf-disagrees { options = [AuthAltTypes], reason = "only the key's file matters" }
allow option-switched-off { options = [AUTH_SSL_SERVER_CERTFILE], reason = "likewise" }
"""

# What a real host has, and a stand-in lacks.
REAL_HOST_SETUP = r"""
mkdir -p /opt/ca /opt/fake/cgroup && touch /opt/ca/host.pem /opt/fake/cgroup/cgroup.controllers
install -m 755 /bin/true /opt/prolog
head -c 32 /dev/urandom | install -o slurm -m 600 /dev/stdin /etc/slurm/jwt.key
for folder in /usr/lib/*/slurm-wlm; do touch "$folder/gpu_nvml.so"; done
touch /dev/nvidia0 /dev/nvidia1
echo 'MemTotal:  9000000 kB' >/opt/fake/meminfo
for n in 0 1 2 3; do printf 'processor\t: %s\nphysical id\t: %s\n' $n $((n / 2)); done \
    >/opt/fake/cpuinfo
printf '#!/bin/sh\necho "System clock synchronized: yes"\n' >/usr/local/bin/timedatectl
chmod +x /usr/local/bin/timedatectl
"""

# A fault lasts for one run: it is made on overlays, in namespaces that end with the script.
SANDBOX = r"""
mount -t tmpfs scratch /mnt
for folder in etc var usr opt run dev shared; do
    mkdir /mnt/$folder /mnt/$folder.work
    mount -t overlay -o lowerdir=/$folder,upperdir=/mnt/$folder,workdir=/mnt/$folder.work o /$folder
done
mount --bind /opt/fake/cgroup /sys/fs/cgroup
for file in meminfo cpuinfo; do cp /opt/fake/$file /mnt; mount --bind /mnt/$file /proc/$file; done
cat >/mnt/preflight.sh
echo 0::/ >/mnt/cgroup && sed -i 's,1q /proc/self/cgroup,1q /mnt/cgroup,' /mnt/preflight.sh
PATH=/usr/local/bin:$PATH
fake() { printf '#!/bin/sh\necho "%s"\n' "$2" >"/usr/local/bin/$1"; chmod +x "/usr/local/bin/$1"; }
mounts() { mount -t tmpfs p /proc; mkdir /proc/self; printf '%s\n' "$@" >/proc/self/mounts; }
listen() {
    cp /usr/bin/perl "/mnt/$1"
    $3 "/mnt/$1" -MIO::Socket::INET -e \
        '$s = IO::Socket::INET->new(LocalPort => shift, Listen => 1) or die; fork or sleep' "$2"
} >/dev/null 2>&1
"""
BIND_MOUNT = "warning /shared is a mount of the local type overlay; wanted a shared file system"


class Site:
    def __init__(self, built, cluster):
        self.built, self.cluster = built, cluster

    def check(self, name, *arguments, fault=":", shell="sh", user="root"):
        script = self.built.text("preflight.sh")
        account = f"/usr/bin/setpriv --reuid={user} --regid=$(id -g {user}) --clear-groups"
        commands = f'{SANDBOX}\n{fault}\n{account} {shell} -s -- "$@" </mnt/preflight.sh'
        done = named(self.cluster, name).attempt(
            *("unshare", "--mount", "--uts", "--pid", "--fork", "--mount-proc"),
            *("sh", "-ec", commands, "sh", *arguments),
            feed=script.encode(),
        )
        return Outcome(done.status, done.output, done.errors)


@contextmanager
def prepared(shop, text):
    shop.write("#!/bin/sh\n", "prolog")
    hooks = (f"function slurm_job_{hook}() return 0 end\n" for hook in ("submit", "modify"))
    shop.write("".join(hooks), "submit.lua")
    shop.write("[Service]\nLimitCORE=0\n", "limits.conf")
    built = shop.build(text)
    # No daemon starts here, so the root need not have the plugin for JWT.
    with (
        patch.object(InstalledSlurm, "unsupported_in", return_value=[]),
        installed(shop.site) as cluster,
    ):
        for host in cluster.hosts:
            host.run("sh", "-ec", REAL_HOST_SETUP)
        yield Site(built, cluster)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with prepared(Workshop(tmp_path_factory.mktemp("site")), SITE) as site:
        yield site


@pytest.mark.live
def test_hosts_of_debian_14_pass(shop):
    text = FORKY.adopt(SITE).replace('"23.9"', '"25.14"')
    text += 'allow slurm-takeover-stops-accounting { reason = "no daemon starts" }'
    with prepared(shop, text) as site:
        for name in ("head1", "n1", "x1"):
            outcome = site.check(name)
            assert outcome.remarks == [BIND_MOUNT]
            assert "the OS is debian14" in outcome.output


@pytest.mark.parametrize("name", ["head1", "head2", "n1", "n2", "x1"])
def test_a_host_that_is_installed_as_the_manifest_says_passes(site, name):
    assert site.check(name).remarks == [BIND_MOUNT]


@pytest.mark.parametrize("shell", SHELLS)
def test_each_shell_says_the_same(site, shell):
    fault = "chmod 644 /etc/munge/munge.key; rm -r /shared/state"
    wanted = site.check("head1", "--skip=clock", fault=fault).output
    if shell == "busybox":
        require(shutil.which("busybox"), "busybox")
        program = Path(shutil.which("busybox")).read_bytes()
        named(site.cluster, "head1").write("/usr/local/bin/busybox", program, mode=0o755)
    command = " ".join(SHELLS[shell])
    assert site.check("head1", "--skip=clock", fault=fault, shell=command).output == wanted


WORKER = "execute.htc@daemons.t.test"


def token(**claims):
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"echo eyJhbGciOiJIUzI1NiJ9.{payload}.c2lnbmF0dXJl >/etc/condor/tokens.d/condor"


def case(name, host, group, fault, *remarks):
    return pytest.param(host, group, fault, remarks, id=name)


def hosts_line(address, name):
    return f"sed -i '/{name}/d' /etc/hosts; echo {address} {name}.t.test {name} >>/etc/hosts"


KEY, DBD, PASSWORD = "/etc/munge/munge.key", "/etc/slurm/slurmdbd.conf", "/etc/slurm/dbpass.conf"
DROP_INS, ROOT_DISK = "/etc/condor/config.d", "'/dev/a / ext4 rw 0 0'"
CONF, LOCAL = "/etc/slurm/slurm.conf", "/etc/condor/condor_config.local"
LUA, UNIT = "/etc/slurm/job_submit.lua", "/etc/systemd/system/slurmd.service.d/limits.conf"
NO_SYNC = "fake timedatectl 'System clock synchronized: no'"

# fmt: off
# Faults from public reports that no file shows.
INCIDENTS = [
    case("htcondor-daemon-account", "x1", "accounts", "usermod -u 951 condor",
         "FAIL condor has uid 951; wanted 950"),
    case("htcondor-filesystem-domain-without-mount", "x1", "storage", "umount -l /shared /shared",
         "FAIL /shared is a plain folder on the disk of /"),
    case("htcondor-forwarded-host-not-advertised", "n2", "host", hosts_line("192.0.2.7", "n2-ib"),
         "FAIL this host has 10.77."),
    case("htcondor-shared-port-taken", "x1", "ports",
         "mkdir /mnt/box; mount -t tmpfs b /mnt/box; mkdir /mnt/box/mnt /mnt/box/usr /mnt/box/dev; "
         "for f in mnt usr dev; do mount --bind /$f /mnt/box/$f; done; "
         "cp -P /lib* /mnt/box; listen condor_shared_p 9618 'chroot /mnt/box'",
         "FAIL port 9618 is held by condor_shared_p (process"),
    case("htcondor-ssl-ca-and-certificate-missing", "head2", "files", "rm -r /opt/ca",
         "FAIL /opt/ca is missing; wanted it for AUTH_SSL_CLIENT_CADIR",
         "FAIL /opt/ca/host.pem is missing; wanted it for AUTH_SSL_SERVER_CERTFILE"),
    case("munge-clocks-unsynchronised", "n1", "clock", NO_SYNC, "FAIL nothing sets the clock"),
    case("munge-key-wrong-owner", "n1", "secrets", f"chown root {KEY}",
         f"FAIL {KEY} is root's with mode 0400; wanted munge's with mode 0400"),
    case("munge-log-dir-wrong-owner", "n1", "files", "chown slurm /var/log/munge",
         "FAIL /var/log/munge is slurm's with mode 0700; wanted root's or munge's"),
    case("munge-socket-dir-closed", "n1", "files", "install -d -o munge -m 700 /run/munge",
         "FAIL /run/munge is munge's with mode 0700; wanted everybody to enter"),
    case("slurm-cgroup-v2-host-old-slurm", "n1", "software", "fake slurmd 'slurm 21.08.5'",
         "FAIL slurmd is 21.08.5; wanted 24.11"),
    case("slurm-conf-dir-unreadable", "head2", "files",
         "chown slurm /etc/slurm; chmod 700 /etc/slurm",
         "FAIL ordinary users cannot read /etc/slurm/cgroup.conf",
         "FAIL ordinary users cannot read /etc/slurm/gres.conf",
         "FAIL ordinary users cannot read /etc/slurm/slurm.conf"),
    case("slurm-dbd-conf-wrong-owner", "head1", "files", f"chown root {DBD}",
         f"FAIL {DBD} is root's with mode 0600; wanted slurm's with mode 0600"),
    case("slurm-gres-device-absent", "n1", "hardware", "rm /dev/nvidia1",
         "FAIL this host lacks /dev/nvidia1"),
    case("slurm-gres-nvml-not-built", "n2", "software", "rm /usr/lib/*/slurm-wlm/gpu_nvml.so",
         "FAIL /usr/lib/"),
    case("slurm-ha-state-not-shared", "head2", "storage", "umount -l /shared /shared",
         "FAIL /shared is a plain folder on the disk of /"),
    case("slurm-jwt-key-missing", "head2", "secrets", "rm /etc/slurm/jwt.key",
         "FAIL /etc/slurm/jwt.key is missing"),
    case("slurm-realmemory-too-high", "n1", "hardware", "echo 'MemTotal: 8000000 kB' >/mnt/meminfo",
         "FAIL this host has 7812 MiB of memory; wanted 8192 MiB or more"),
    case("slurm-slurm-uid-differs", "n1", "accounts", "usermod -u 451 slurm",
         "FAIL slurm has uid 451; wanted 64030"),
    case("slurm-slurmd-host-not-a-node", "n1", "host", "hostname login1",
         "FAIL this host is login1; wanted one of the hosts of the site"),
    case("slurm-slurmd-newer-than-controller", "n1", "software", "fake slurmd 'slurm 25.05.1'",
         "FAIL slurmd is 25.05.1; wanted 24.11"),
    case("slurm-state-dir-not-writable", "head2", "files", "chown root /shared/state",
         "FAIL slurm cannot write /shared/state, which is root's with mode 0700"),
]

FAULTS = [
    case("other-domain", "n1", "host", "hostname n1.other.test",
         "warning this host calls itself n1.other.test; wanted the domain t.test"),
    case("upper-case", "head1", "host", "hostname HEAD1", "FAIL this host calls itself HEAD1"),
    case("other-address", "n2", "host", "hostname n1", "FAIL this host has 10.77."),
    case("address-unknown", "n2", "host", "sed -i /n2-ib/d /etc/hosts",
         "FAIL n2-ib.t.test does not resolve"),
    case("peer-unknown", "x1", "dns", "sed -i /head2/d /etc/hosts",
         "FAIL head2.t.test does not resolve; wanted 10.77.0.2"),
    case("peer-on-loopback", "x1", "dns", hosts_line("127.0.1.1", "head2"),
         "FAIL head2.t.test resolves to 127.0.1.1; wanted 10.77.0.2"),
    case("self-on-loopback", "x1", "dns", hosts_line("127.0.1.1", "x1"),
         "warning x1 resolves to 127.0.1.1"),
    case("peer-elsewhere", "x1", "dns", hosts_line("10.77.9.9", "head2"),
         "warning head2.t.test resolves to 10.77.9.9; wanted 10.77.0.2"),
    case("other-family", "x1", "software",
         """printf 'ID="rocky"\\nID_LIKE="rhel fedora"\\nVERSION_ID="9.4"\\n' >/etc/os-release""",
         "FAIL the OS is el9; wanted debian13"),
    case("other-release", "x1", "software", "sed -i s/13/12/ /etc/os-release",
         "warning the OS is debian12; wanted debian13"),
    case("old-munge", "head2", "software", "fake munged 'munge-0.5.15 (2022-06-22)'",
         "FAIL munged is 0.5.15; wanted 0.5.16 or newer"),
    case("other-htcondor", "x1", "software", "fake condor_version 'CondorVersion: 23.10.1 x'",
         "warning condor_version is 23.10.1; wanted 23.9"),
    case("not-installed", "n1", "software", "rm /usr/sbin/slurmd*", "FAIL slurmd is not installed"),
    case("no-cgroups", "n1", "hardware", "umount /sys/fs/cgroup /sys/fs/cgroup",
         "FAIL /sys/fs/cgroup is no cgroup tree"),
    case("hybrid-cgroups", "n1", "hardware", "printf '1:cpu:/\\n0::/\\n' >/mnt/cgroup",
         "FAIL cgroups are hybrid: /proc/self/cgroup starts with 1:cpu"),
    case("no-account", "n1", "accounts", "sed -i /^slurm:/d /etc/passwd",
         "FAIL there is no account slurm; wanted one with uid 64030"),
    case("other-gid", "n1", "accounts", "groupmod -g 451 slurm", "warning slurm has gid 451"),
    case("read-only", "n1", "storage", f"mounts {ROOT_DISK} 's:/x /shared nfs4 ro,hard 0 0'",
         "warning /shared is mounted read-only"),
    case("not-automounted", "n1", "storage", f"mounts {ROOT_DISK} 'a /shared autofs rw,direct 0 0'",
         "FAIL the automounter did not mount /shared"),
    case("edited", "n1", "files", "echo >>/etc/default/munge",
         "FAIL /etc/default/munge has SHA-256"),
    case("not-copied", "n1", "files", "rm /etc/default/munge",
         "FAIL /etc/default/munge is missing"),
    case("open-to-all", "n1", "files", "chmod 666 /etc/default/munge",
         "FAIL /etc/default/munge is root's with mode 0666; wanted root's with mode 0644"),
    case("other-owner", "head2", "files", "chown slurm /etc/slurm/slurm.conf",
         "warning /etc/slurm/slurm.conf is slurm's"),
    case("too-strict-for-slurmdbd", "head1", "files", f"chmod 400 {DBD}", f"FAIL {DBD} is slurm's"),
    case("no-longer-a-program", "n1", "files", "chmod 644 /usr/local/sbin/prolog",
         "FAIL /usr/local/sbin/prolog is root's with mode 0644", "FAIL root cannot run"),
    case("program-of-roots", "head2", "files", "chmod 700 /opt/prolog",
         "FAIL slurm cannot run /opt/prolog"),
    case("no-directory", "x1", "files", "rm -r /var/lib/condor/execute",
         "FAIL /var/lib/condor/execute is missing"),
    case("closed-parent", "x1", "files", "chown root /var/lib/condor; chmod 700 /var/lib/condor",
         "FAIL condor cannot write /var/lib/condor/execute"),
    case("read-only-state", "head2", "files", "mount --bind -o ro /shared/state /shared/state",
         "FAIL slurm cannot write /shared/state"),
    case("closed-auth-dir", "head2", "files", "chmod 755 /shared/auth",
         "FAIL ordinary users cannot write /shared/auth"),
    case("not-sticky", "head2", "files", "chmod 777 /shared/auth", "FAIL /shared/auth is root's"),
    case("munge-key-folder", "n1", "files", "chmod g+w /etc",
         "FAIL /etc is root's with mode 0775; wanted only its owner to write"),
    case("munge-log-of-roots", "n1", "files", "touch /var/log/munge/munged.log",
         "FAIL /var/log/munge/munged.log is root's"),
    case("local-slurm-conf", "n1", "files", "touch /etc/slurm/slurm.conf",
         "FAIL /etc/slurm/slurm.conf is there"),
    case("backup-of-ha-conf", "head2", "files", f"cp {DROP_INS}/ha.conf {DROP_INS}/ha.conf.bak",
         f"FAIL {DROP_INS}/ha.conf.bak sets HAD_LIST"),
    case("old-ha-conf", "x1", "files", f"echo '# Generated by hacfg' >{DROP_INS}/ha.conf",
         f"FAIL {DROP_INS}/ha.conf is left from another build"),
    case("stray-drop-in", "x1", "files", f"echo 'START = FALSE' >'{DROP_INS}/a b'",
         f"warning HTCondor also reads {DROP_INS}/a b"),
    case("local-file-unread", "x1", "files",
         "sed -i /^LOCAL_CONFIG_FILE/d /etc/condor/condor_config",
         "warning /etc/condor/condor_config does not name condor_config.local"),
    case("leftover", "x1", "files", "echo '# Generated by hacfg' >/etc/default/slurmd",
         "warning /etc/default/slurmd is left from another build"),
    case("own-unit", "n1", "files", "echo ExecStart=/bin/munged >/etc/systemd/system/munge.service",
         "warning /etc/systemd/system/munge.service starts munge without its options"),
    case("no-key", "n1", "secrets", f"rm {KEY}", f"FAIL {KEY} is missing"),
    case("empty-key", "n1", "secrets", f": >{KEY}", f"FAIL {KEY} is empty"),
    case("open-key", "n1", "secrets", f"chmod 640 {KEY}", f"FAIL {KEY} is munge's with mode 0640"),
    case("linked-key", "n1", "secrets", f"mv {KEY} {KEY}.real; ln -s munge.key.real {KEY}",
         f"FAIL {KEY} is a symbolic link"),
    case("short-key", "n1", "secrets", f"echo hunter2 >{KEY}",
         f"FAIL {KEY} has 8 bytes", f"skipped the fingerprint of {KEY}"),
    case("padded-password", "head2", "secrets",
         "echo hunter2 >/etc/condor/passwords.d/POOL; truncate -s 256 /etc/condor/passwords.d/POOL",
         "skipped the fingerprint of /etc/condor/passwords.d/POOL"),
    case("open-jwt-key", "head2", "secrets", "chmod 604 /etc/slurm/jwt.key",
         "FAIL /etc/slurm/jwt.key is slurm's with mode 0604"),
    case("bare-password", "head1", "secrets", f"echo hunter2 >{PASSWORD}",
         f"FAIL {PASSWORD} does not set StoragePass"),
    case("strict-password", "head1", "secrets", f"chmod 400 {PASSWORD}", f"FAIL {PASSWORD} is"),
    case("no-token", "x1", "secrets", "echo hunter2 >/etc/condor/tokens.d/condor",
         "FAIL /etc/condor/tokens.d/condor holds no token"),
    case("other-issuer", "x1", "secrets", token(iss="other", sub=WORKER),
         "FAIL /etc/condor/tokens.d/condor is issued by other; wanted t.test"),
    case("other-identity", "x1", "secrets", token(iss="t.test", sub="ann@t.test"),
         "warning /etc/condor/tokens.d/condor stands for ann@t.test"),
    case("expired", "x1", "secrets", token(iss="t.test", sub=WORKER, exp=1000),
         "FAIL /etc/condor/tokens.d/condor has expired"),
    case("unknown-option", "head2", "config", f"echo Colour=red >>{CONF}",
         f"FAIL scontrol refuses {CONF}: error: _parse_next_key: Parsing error at unrecognized"),
    case("node-twice", "head2", "config", f"echo NodeName=n1 >>{CONF}",
         f"FAIL scontrol refuses {CONF}: fatal: Duplicated NodeName n1"),
    case("bad-level", "head1", "config", f"echo DebugLevel=loud >>{DBD}",
         f"FAIL slurmdbd refuses {DBD}: fatal: Invalid DebugLevel loud"),
    case("bad-password-line", "head1", "config", f"echo hunter2=hunter2 >>{PASSWORD}",
         f"FAIL slurmdbd refuses {DBD}: an error in a file that it includes"),
    case("bad-metaknob", "x1", "config", f"echo 'use ROLE:Cook' >>{LOCAL}",
         "FAIL condor_config_val refuses /etc/condor/condor_config: Error: use ROLE:Cook"),
    case("bad-munge-option", "n1", "config", "echo OPTIONS=--max-ttl >/etc/default/munge",
         'FAIL munged refuses /etc/default/munge: Error: Invalid value "-V" for max-ttl'),
    case("bad-lua", "head2", "config", f"printf 'x = 1\\nif then' >{LUA}",
         f"FAIL Lua refuses {LUA}: line 2: unexpected symbol near 'then'"),
    case("bad-unit-line", "n1", "config", f"echo Colour=red >>{UNIT}",
         f"warning systemd complains of {UNIT}: error: {UNIT}:3: Unknown key"),
    case("bad-unit", "n1", "config", f"echo ExecStart=/bin/true >>{UNIT}",
         f"FAIL systemd refuses {UNIT}: slurmd.service: Service has more than one ExecStart="),
    case("few-cpus", "n1", "hardware", "echo 'processor : 0' >/mnt/cpuinfo",
         "FAIL this host has 1 CPUs; wanted 4 or more"),
    case("one-socket", "n1", "hardware", "sed '/^phys/s/1/0/' /opt/fake/cpuinfo >/mnt/cpuinfo",
         "warning this host has 1 sockets; wanted 2"),
    case("overcommitted", "x1", "hardware", "echo 'MemTotal: 8000000 kB' >/mnt/meminfo",
         "warning this host has 7812 MiB"),
    case("no-gpus", "n2", "hardware", "rm /dev/nvidia*", "FAIL this host shows 0 GPUs; wanted 2"),
    case("few-gpus", "n2", "hardware", "rm /dev/nvidia1", "warning this host shows 1 GPUs"),
    case("clock-far-off", "n1", "clock", "fake chronyc 'System time     : 412.5 seconds slow'",
         "FAIL the clock is 412 s off"),
    case("clock-settling", "n1", "clock", f"{NO_SYNC}; listen chronyd 123",
         "warning the clock is not synchronised yet"),
    case("no-clock-tool", "n1", "clock", "rm -f /usr/local/bin/timedatectl /usr/bin/timedatectl",
         "skipped the clock"),
    case("port-taken", "n1", "ports", "listen nginx 6818", "FAIL port 6818 is held by nginx"),
    case("port-of-another-daemon", "n1", "ports", "listen slurmdbd 6818",
         "FAIL port 6818 is held by slurmdbd"),
    case("no-getent", "x1", "dns", "rm /usr/bin/getent", "skipped all: getent is not installed"),
    case("no-timeout", "n1", "files", "rm /usr/bin/timeout", "skipped all: timeout is not"),
]

HARMLESS = [
    case("full-name", "n1", "host", "hostname n1.t.test"),
    case("stricter-secret", "x1", "secrets", "chmod 400 /etc/condor/tokens.d/condor"),
    case("writable-key", "n1", "secrets", f"chmod 600 {KEY}"),
    case("lasting-token", "x1", "secrets", token(iss="t.test", sub=WORKER, exp=2**33)),
    case("nfs", "n1", "storage", f"mounts {ROOT_DISK} 's:/x /shared nfs4 rw,hard 0 0'"),
    case("link-into-a-mount", "n1", "storage",
         "mkdir -p '/mnt/a b/c'; ln -s 'a b/c' /mnt/link; "
         "sed -i 's,mounted /shared,mounted /mnt/link,' /mnt/preflight.sh; "
         f"mounts {ROOT_DISK} 's:/x /mnt/a\\040b lustre rw 0 0'"),
    case("automounted", "n1", "storage",
         f"mounts {ROOT_DISK} 'a /shared autofs rw,direct 0 0' 's:/x /shared nfs rw 0 0'"),
    case("automounted-inside", "n1", "storage",
         f"mounts {ROOT_DISK} 'a /shared autofs rw,fd=7,indirect 0 0'"),
    case("ignored-drop-in", "head2", "files", f"cp {DROP_INS}/ha.conf {DROP_INS}/ha.conf.rpmsave"),
    case("no-setpriv", "head2", "files", "fake setpriv 'no such option'"),
    case("chrony-alone", "n1", "clock", f"{NO_SYNC}; fake chronyc 'Leap status     : Normal'"),
    case("own-daemon", "n1", "ports", "listen slurmd 6818"),
    case("own-shared-port", "x1", "ports", "listen condor_shared_p 9618"),
]
# fmt: on


@pytest.mark.parametrize(("host", "group", "fault", "remarks"), INCIDENTS + FAULTS + HARMLESS)
def test_one_fault(site, host, group, fault, remarks):
    outcome = site.check(host, *only(group), fault=fault)
    assert len(outcome.remarks) == len(remarks), outcome.output
    assert all(map(str.startswith, outcome.remarks, remarks)), outcome.output
    assert "hunter2" not in outcome.output


# Moves a host's files and secrets to where a rollout stages them, which is closed and noexec.
STAGE = r"""
mkdir /mnt/staged && mount -t tmpfs -o mode=700,noexec staged /mnt/staged
listed='s/.*\b\(installed\|munge_key\|database_password\|pool_key\|token\) \(\/[^ ]*\).*/\2/p'
for path in $(sed -n "$listed" /mnt/preflight.sh); do
    [ ! -f "$path" ] || { cp -p --parents "$path" /mnt/staged; rm "$path"; }
done
"""
STAGED = "--staged=/mnt/staged"


@pytest.mark.parametrize("name", ["head1", "n1"])
def test_staged_files_count_as_installed(site, name):
    staged, installed = site.check(name, STAGED, fault=STAGE), site.check(name)
    assert staged.remarks == [BIND_MOUNT]
    assert staged.lines("key") == installed.lines("key")
    assert len(staged.lines("ok")) == len(installed.lines("ok"))


def staged_copy(path, change):
    return f"mkdir -p /mnt/staged; cp -p --parents {path} /mnt/staged; {change} /mnt/staged{path}"


# fmt: off
BEFORE_INSTALLING = [
    case("refused", "head2", "config", staged_copy(CONF, "echo Colour=red >>"),
         f"FAIL scontrol refuses {CONF}"),
    case("mended", "head2", "config", f"{staged_copy(CONF, ':')}; echo Colour=red >>{CONF}"),
    case("included", "head1", "config", staged_copy(PASSWORD, "echo hunter2=1 >>"),
         f"FAIL slurmdbd refuses {DBD}: an error in a file that it includes"),
    case("htcondor", "x1", "config", staged_copy(LOCAL, "echo 'use ROLE:Cook' >>"),
         "FAIL condor_config_val refuses"),
    case("lua", "head2", "config", staged_copy(LUA, "echo if >"), f"FAIL Lua refuses {LUA}"),
    case("unit", "n1", "config", staged_copy(UNIT, "echo ExecStart=/bin/true >>"),
         f"FAIL systemd refuses {UNIT}"),
    case("program", "head2", "files", staged_copy("/opt/prolog", "chmod 744"),
         "FAIL slurm cannot run /opt/prolog"),
    case("closed-folder", "head2", "files", f"{staged_copy('/opt/prolog', ':')}; chmod 700 /opt",
         "FAIL slurm cannot run /opt/prolog"),
    case("key", "n1", "secrets", staged_copy(KEY, "chmod 644"), f"FAIL {KEY} is munge's with"),
    case("new-ha-conf", "head2", "files",
         f"{staged_copy(f'{DROP_INS}/ha.conf', ':')}; mv {DROP_INS}/ha.conf {DROP_INS}/z",
         f"FAIL {DROP_INS}/z sets HAD_LIST"),
    case("swapped-port", "head1", "ports", "mkdir /mnt/staged; listen slurmdbd 6817"),
    case("foreign-port", "head1", "ports", "mkdir /mnt/staged; listen nginx 6817",
         "FAIL port 6817 is held by nginx"),
]
# fmt: on


@pytest.mark.parametrize(("host", "group", "fault", "remarks"), BEFORE_INSTALLING)
def test_one_staged_fault(site, host, group, fault, remarks):
    # Without `software`, a release that cannot be told would leave the parsers out.
    groups = (group, "software") if group == "config" else (group,)
    outcome = site.check(host, STAGED, *only(*groups), fault=fault)
    assert len(outcome.remarks) == len(remarks), outcome.output
    assert all(map(str.startswith, outcome.remarks, remarks)), outcome.output
    assert "hunter2" not in outcome.output


def test_a_key_in_the_state_folder_may_be_yet_to_move(site, shop):
    for name in ("prolog", "submit.lua", "limits.conf"):
        shop.write((site.built.root.parent / name).read_text(), name)
    source = SITE.replace('AuthAltParameters = ["jwt_key=/etc/slurm/jwt.key"]', "")
    moved = Site(shop.build(source.replace("/shared/state", "/shared/new")), site.cluster)
    fault = "mkdir /mnt/staged; mv /etc/slurm/jwt.key /shared/state/jwt_hs256.key"
    assert moved.check("head2", STAGED, *only("secrets"), fault=fault).remarks == []
    (remark,) = moved.check("head2", *only("secrets"), fault=fault).remarks
    assert remark.startswith("FAIL /shared/new/jwt_hs256.key is missing")


def test_a_file_that_is_to_be_removed_counts_as_gone(site):
    old = f"{DROP_INS}/ha.conf"
    fault = f"printf '# Generated by hacfg\\nuse ROLE:Cook' >{old}"
    assert len(site.check("x1", *only("files", "config"), fault=fault).remarks) == 2
    assert site.check("x1", "--removed", old, *only("files", "config"), fault=fault).remarks == []


def test_before_an_upgrade_the_old_release_does_not_judge_the_new_files(site):
    fault = f"{staged_copy(CONF, 'echo Colour=red >>')}; fake slurmctld 'slurm 23.11.4'"
    assert site.check("head2", STAGED, *only("config"), fault=fault).remarks == [
        f"skipped {CONF}: it is for 24.11, and slurmctld is 23.11.4"
    ]


def test_cgroups_are_hybrid_if_slurmd_says_so(site):
    """Outside the sandbox, so that both see the cgroups that systemd runs on."""
    node, script = named(site.cluster, "n1"), site.built.text("preflight.sh").encode()
    done = node.attempt("sh", "-s", "--", *only("hardware"), feed=script)
    node.write(
        "/root/alone/slurm.conf",
        b"ClusterName=a\nSlurmctldHost=n1\nNodeName=n1\nAuthType=auth/none\n",
    )
    said = node.attempt("slurmd", "-G", "-f", "/root/alone/slurm.conf").errors
    is_refused = "Hybrid mode is not supported" in said
    assert is_refused == (not node.read("/proc/self/cgroup").startswith("0")), said
    assert ("cgroups are hybrid" in done.output) == is_refused
    assert ("/sys/fs/cgroup is cgroup/v2" in done.output) != is_refused


def test_fingerprints_tell_a_key_that_differs_and_no_secret(site):
    def keys(name, fault=":"):
        return site.check(name, *only("secrets"), fault=fault).lines("key")

    head = named(site.cluster, "head1")
    (wanted,) = keys("n1")
    assert wanted == f"{head.run('sha256sum', KEY)[:12]} {KEY}"
    assert keys("n1", f"head -c 128 /dev/urandom >{KEY}") != [wanted]
    output = site.check("head1").output
    assert wanted in output
    assert head.read(PASSWORD).partition("=")[2].strip() not in output
    assert head.run("sha256sum", PASSWORD)[:8] not in output
    assert head.read("/etc/condor/tokens.d/condor").strip().rpartition(".")[2] not in output


def test_without_root_it_skips_what_it_cannot_see(site):
    outcome = site.check("head1", user="nobody", fault="listen slurmctld 6817")
    assert (outcome.lines("FAIL"), outcome.lines("key")) == ([], [])
    skipped = outcome.lines("skipped")
    assert [line for line in skipped if not line.endswith(": needs root")] == []
    assert {KEY, f"the content of {DBD}", "whether slurm can write /shared/state"} <= {
        line.removesuffix(": needs root") for line in skipped
    }
    assert not [line for line in outcome.lines("ok") if DBD in line or "/shared/state" in line]


def test_where_root_is_squashed_the_owner_looks(site):
    fault = """
        mv /etc/slurm/jwt.key /shared/state
        sed -i s,/etc/slurm/jwt.key,/shared/state/jwt.key, /mnt/preflight.sh
    """
    squashed = "setpriv --bounding-set=-dac_override,-dac_read_search sh"
    outcome = site.check("head2", *only("secrets"), fault=fault, shell=squashed)
    assert outcome.remarks == []
    assert [line for line in outcome.lines("key") if line.endswith("/shared/state/jwt.key")]


@pytest.mark.parametrize("name", ["head1", "n2"])
def test_it_changes_nothing(site, name):
    """Any write would land on the sandbox's scratch disk, or in /tmp."""
    watch = "find /mnt /tmp -xdev -printf %p:%C@"
    shell = f"""sh -c 'before=$({watch}); sh "$@"; [ "$before" = "$({watch})" ]' sh"""
    assert site.check(name, shell=shell).status == 0


def test_it_changes_nothing_with_staged_files(site):
    watch = "find /mnt /mnt/staged /tmp -xdev -printf %p:%C@; cat /proc/mounts"
    shell = f"""sh -c 'before=$({watch}); sh "$@"; [ "$before" = "$({watch})" ]' sh"""
    assert site.check("head1", STAGED, *only("config"), fault=STAGE, shell=shell).status == 0


def test_a_mount_that_hangs_is_waited_for_once(site):
    """A FUSE mount whose server never reads is as silent as a dead NFS server."""
    require("fuse" in Path("/proc/filesystems").read_text(), "FUSE")
    fault = """
        sed -i s/^time_limit=10/time_limit=1/ /mnt/preflight.sh
        mknod /mnt/fuse c 10 229 && exec 7<>/mnt/fuse
        mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0,allow_other dead /shared
    """
    assert site.check("head2", *only("storage", "files"), fault=fault).remarks == [
        "FAIL /shared gave no answer in 1 s; wanted one",
        *(f"skipped /shared/{n}: its storage does not answer" for n in ("auth", "spool", "state")),
    ]


def test_ipv6(shop):
    site = """
        site t { domain = "t.test", os = debian13, network = lan }
        network lan { subnet = fd00:77::/64 }
        role head { hosts head1 { address = fd00:77::1 } }
        role work { hosts n[1-2] { address = fd00:77::[09-10] } }
        htcondor { version = "23.9", managers = head, submit = head, execute = work }
    """
    script = shop.build(site).text("preflight.sh").encode()
    with installed(shop.site) as cluster:
        host = named(cluster, "n1")

        def remarks(name):
            done = host.attempt("sh", "-s", "--", *only("host", "dns"), name, feed=script)
            return Outcome(done.status, done.output, done.errors).remarks

        assert remarks("n1") == []
        assert remarks("n2")[0] == "FAIL this host has fd00:77:0:0:0:0:0:9; wanted fd00:77::10"
        host.run("ip", "-6", "address", "flush", "scope", "global")
        assert "warning this host has no address; wanted one in fd00:77::/64" in remarks("n1")


DYNAMIC = """
    site t { domain = "t.test", os = debian13, network = lan }
    network lan { subnet = 10.77.0.0/16 }
    network far { subnet = 10.88.0.0/16 }
    role head { hosts head1 { address = 10.77.0.1 } }
    role near { dynamic = true }
    role cloud { dynamic = true, network = far }
    htcondor { version = "23.9", managers = head, submit = head, execute = near + cloud }
"""


@pytest.mark.parametrize(
    ("old", "new", "status", "line"),
    [
        ("", "", "ok", "the site does not name ip-7; it is in 10.77.0.0/16, so it is checked as"),
        ("10.88.0.0/16", "10.0.0.0/8", "FAIL", "ip-7 may be a host of cloud or near; wanted one"),
        ("10.77.", "10.99.", "FAIL", "this host is ip-7; wanted one of the hosts of the site"),
    ],
)
def test_a_host_with_no_name_in_the_site_goes_by_its_subnet(site, shop, old, new, status, line):
    script = shop.build(DYNAMIC.replace(old, new)).text("preflight.sh").encode()
    done = named(site.cluster, "n1").attempt("sh", "-s", "--", *only(), "ip-7", feed=script)
    (found,) = Outcome(done.status, done.output, done.errors).lines(status)
    assert found.startswith(line)
    assert status == "FAIL" or found.endswith("one of near")
