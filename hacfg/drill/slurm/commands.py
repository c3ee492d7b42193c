"""Slurm's commands, as an ordinary user runs them."""

import re

from attrs import frozen

from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.overlay import FOLDER
from hacfg.drill.provision import USER
from hacfg.drill.retry import JOB_TIMEOUT, until
from hacfg.drill.slurm.access import Access
from hacfg.drill.slurm.overlay import commands_conf
from hacfg.output.manifest import digest

UNDER_WAY = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")
_SERVERS = re.compile(r"(?im)^(SlurmctldHost|AccountingStorage(?:Backup)?Host)=(.*)\n")


@frozen
class Job:
    number: str

    @classmethod
    def submit(cls, host: DrillHost, access: Access, script: str, *flags: str) -> "Job":
        choices = {"partition": access.partition, "account": access.account, "qos": access.qos}
        chosen = [f"--{name}={value}" for name, value in choices.items() if value]
        where = ("--chdir=/tmp", "--output=/tmp/job-%j.log")
        chosen.append(f"--time={access.minutes}")
        output = host.run(
            "sbatch", "--parsable", *where, *chosen, *flags, "--wrap", script, user=USER
        )
        return cls(output.strip().partition(";")[0])

    def state(self, host: DrillHost) -> tuple[str, str]:
        """The state, and the reason for it."""
        query = ("--noheader", "--all", "--states=all", f"--jobs={self.number}", "--format=%T %r")
        state, _, reason = host.run("squeue", *query, user=USER).strip().partition(" ")
        return state or "gone", reason

    def wait(self, host: DrillHost) -> None:
        def has_ended() -> None:
            state, reason = self.state(host)
            if state != "COMPLETED":
                is_held = reason.endswith("requeued held")  # as after a prolog that fails
                kind = Failed if state in UNDER_WAY and not is_held else PermanentFailure
                raise kind(f"job {self.number} is {state} ({reason})")

        until(has_ended, JOB_TIMEOUT, host)

    def cancel(self, host: DrillHost) -> None:
        def has_ended() -> None:
            if (state := self.state(host)[0]) in UNDER_WAY:
                raise Failed(f"job {self.number} is still {state}")

        host.run("scancel", self.number, user=USER)
        until(has_ended, JOB_TIMEOUT, host)


def run_against_own_daemon(host: DrillHost, *command: str) -> None:
    """Gives the command a slurm.conf that names no other controller or slurmdbd."""
    text, name = host.read(commands_conf(host.overlay)), host.spec.node
    lines = [match[0] for match in _SERVERS.finditer(text)]
    controllers = [line for line in lines if line.startswith("SlurmctldHost")]
    own = [line for line in controllers if re.search(rf"={re.escape(name)}[(\n]", line)]
    servers = [*(own or controllers), f"AccountingStorageHost={host.spec.address}\n"]
    content = "".join([*servers, _SERVERS.sub("", text)]).encode()
    conf = f"{FOLDER}/only-{digest(content)[:16]}.conf"
    host.run("sh", "-ec", '[ -e "$0" ] || { cat >"$0.$$"; mv "$0.$$" "$0"; }', conf, feed=content)
    host.run("env", f"SLURM_CONF={conf}", *command, user=USER, limit=5)
