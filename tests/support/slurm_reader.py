"""A real slurmctld, started on one text of its files after another."""

import re
from contextlib import contextmanager

from hacfg.drill.errors import Failed
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from tests.support.slurm import Host

BARE = "ClusterName=t\nSlurmctldHost=head1\n"
# These differ from one start to the next.
_PASSING = re.compile("BOOT_TIME|HASH_VAL|NEXT_JOB_ID|LastBusyTime|Reason")


class Refused(AssertionError):
    """The daemon does not start on these files. The message is its log."""


class Reader:
    def __init__(self, host):
        self.host, self._pids = host, {}

    def write(self, files):
        for name, text in files.items():
            self.host.write(f"/etc/slurm/{name}", text, mode="0600" if "dbd" in name else "0644")

    def prepare(self, state):
        """Makes the folders that a site's controller needs."""
        for each in state.hosts[self.host.name].folder.directories:
            self.host.run("install", "-d", "-o", each.owner, each.path)

    @staticmethod
    def files_of(state, host):
        files = state.hosts[host].group.slurm_files
        return {name: file.sources[0].text for name, file in files.items()}

    def start(self, daemon, flags="-D", *, ready):
        """`ready` is a script that succeeds once the daemon serves."""
        log = f"/tmp/{daemon.split()[-1]}.log"
        script = f"rm -f {log}; setsid {daemon} {flags} >{log} 2>&1 </dev/null & echo $!"
        self._pids[daemon] = self.host.run("sh", "-c", script).strip()

        def answers():
            if not self._runs(daemon):
                del self._pids[daemon]
                raise Refused(self.host.read(log))
            if self.host.attempt("sh", "-c", ready).returncode:
                raise Failed(self.host.read(log))

        until(answers, ANSWER_TIMEOUT)

    def _runs(self, daemon):
        status = self.host.attempt("cat", f"/proc/{self._pids[daemon]}/status").stdout
        return bool(status) and "(zombie)" not in status

    def stop(self, daemon, signal="KILL"):
        def has_ended():
            if self._runs(daemon):
                raise Failed(f"{daemon} still runs")

        if daemon in self._pids:
            self.host.attempt("sh", "-c", f"kill -{signal} {self._pids[daemon]}")
            until(has_ended, ANSWER_TIMEOUT)
            del self._pids[daemon]

    def load(self, files, *, keeps_state=False):
        """Starts slurmctld anew on these files, which are given by name."""
        self.stop("slurmctld", "TERM" if keeps_state else "KILL")
        self.write(files)
        flags = "-D" if keeps_state else "-D -c"
        self.start("slurmctld", flags, ready="scontrol ping | grep -q UP")

    def view(self):
        """All that it shows, as values by `config`, `node n1` or the like, and then by name."""
        shown = {"config": self.host.config()}
        for kind in ("node", "partition"):
            shown |= {f"{kind} {name}": record for name, record in self.host.show(kind).items()}
        return {
            place: {name: text for name, text in values.items() if not _PASSING.fullmatch(name)}
            for place, values in shown.items()
        }


@contextmanager
def reader(release):
    with Host(release.root, "head1") as host:
        host.know({"head1": "127.0.0.1"})
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        host.write("/etc/munge/munge.key", "only for tests " * 8, "munge", "0600")
        host.start("munge")
        yield Reader(host)
