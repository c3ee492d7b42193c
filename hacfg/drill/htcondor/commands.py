"""HTCondor's commands, as an ordinary user runs them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import product
from typing import Any

from attrs import frozen

from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, until
from hacfg.drill.steps import FailoverService

IDLE, COMPLETED, HELD = 1, 4, 5  # values of JobStatus
STATES = {IDLE: "idle", 2: "running", 3: "removed", COMPLETED: "done", HELD: "held"}
_PARALLEL_UNIVERSE = 11
_COMMAND_TIMEOUT = 120  # enough to wait for a collector that is down, and try the next
# One error, as 23.9 and 25.14 word it.
STALLED = "Read failure during security negotiation|did not respond in a reasonable time"
_AD = re.compile(r"^\[.*\]", re.MULTILINE)  # one to a line

# /tmp is on every host that may run the schedd. The job's record stays until the drill reads it.
_DESCRIPTION = """\
transfer_executable = false
should_transfer_files = yes
initialdir = /tmp
output = drill-$(Cluster).out
request_memory = 32
request_disk = 1024
leave_in_queue = JobStatus == 4
"""


def machine_name(host: DrillHost) -> str:
    return host.run("condor_config_val", "FULL_HOSTNAME").strip()


def setting(host: DrillHost, name: str) -> str:
    return host.attempt("condor_config_val", name).output.strip()


def _ask_schedd(host: DrillHost, *command: str, feed: bytes = b"") -> str:
    """Retries, since a schedd that is calling a dead collector answers nobody for 20 s."""

    def attempt() -> str:
        try:
            return host.run(*command, user=USER, feed=feed, limit=_COMMAND_TIMEOUT)
        except Failed as failure:
            kind = Failed if re.search(STALLED, str(failure)) else PermanentFailure
            raise kind(str(failure)) from None

    return until(attempt, ANSWER_TIMEOUT)


@frozen(eq=False)
class Route:
    """A host, and a schedd that its users submit to."""

    host: DrillHost
    schedd: FailoverService
    name: str | None = None  # to ask for, where it is not the host's default

    @property
    def flags(self) -> list[str]:
        return ["-name", self.name] if self.name else []

    def query(self) -> None:
        self.host.run("condor_q", *self.flags, user=USER, limit=_COMMAND_TIMEOUT)

    def submit(self, command: Sequence[str], on: Sequence[DrillHost] = (), *lines: str) -> Job:
        """With several hosts, there is a part of the job on each."""
        program, *arguments = command
        queues = [f'requirements = Machine == "{machine_name(host)}"\nqueue' for host in on]
        head = [f"executable = {program}", f"arguments = {' '.join(arguments)}", *lines]
        text = _DESCRIPTION + "\n".join([*head, *(queues or ["queue"])]) + "\n"
        output = _ask_schedd(self.host, "condor_submit", "-terse", *self.flags, feed=text.encode())
        return Job(self, output.partition(".")[0].strip())


@frozen
class Job:
    route: Route
    cluster: str

    @property
    def _schedd_host(self) -> DrillHost:
        """A query there need not wait for a collector that is down."""
        hosts = self.route.schedd.active_hosts()
        if not hosts:
            raise Failed(f"the {self.route.schedd.name} runs nowhere")
        return hosts[0]

    def ad(self) -> dict[str, Any]:
        """Empty, if the queue has no such job."""
        query = ("condor_q", f"{self.cluster}.0", "-json")
        output = self._schedd_host.run(*query, user=USER, limit=20)
        ads: list[dict[str, Any]] = json.loads(output.strip() or "[{}]")
        return ads[0]

    def state(self) -> str:
        return STATES.get(until(self.ad, ANSWER_TIMEOUT).get("JobStatus", 0), "gone")

    def may_start_on(self, host: DrillHost) -> bool:
        """False only where the host's own policy keeps it from starting."""
        job = _ask_schedd(self._schedd_host, "condor_q", f"{self.cluster}.0", "-long:new")
        own = f'Machine == "{machine_name(host)}" && DynamicSlot =!= true'
        slots = host.attempt("condor_status", "-constraint", own, "-long:new").output
        script = 'classad_eval -quiet -file <(echo "$1") -target-file <(echo "$2") START'
        verdicts = {
            host.attempt("bash", "-c", script, "bash", slot, ad).output.strip()
            for slot, ad in product(_AD.findall(slots), _AD.findall(job))
        }
        return not (verdicts and verdicts <= {"false", "undefined"})

    def is_held(self) -> bool:
        return self.ad().get("JobStatus") == HELD

    def hurry(self) -> None:
        self._hurry(self.ad())

    def _hurry(self, ad: dict[str, Any]) -> None:
        if ad.get("JobStatus") == IDLE and ad.get("JobUniverse") == _PARALLEL_UNIVERSE:
            # If it found the slots still busy, it would not look again for five minutes.
            self._schedd_host.attempt("condor_reschedule", limit=10)

    def wait(self, *needed: DrillHost) -> dict[str, Any]:
        def finished() -> dict[str, Any]:
            ad = self.ad()
            status = ad.get("JobStatus")
            if status == HELD:
                raise PermanentFailure(f"job {self.cluster} is held: {ad.get('HoldReason')}")
            self._hurry(ad)
            if status != COMPLETED:
                raise Failed(f"job {self.cluster} is {STATES.get(status or 0, 'gone')}")
            if ad.get("ExitCode"):
                raise PermanentFailure(f"job {self.cluster} exited with {ad['ExitCode']}")
            return ad

        return until(finished, JOB_TIMEOUT, *needed)

    def remove(self) -> None:
        def has_left() -> None:
            if self.ad():
                raise Failed(f"job {self.cluster} is still in the queue")

        _ask_schedd(self.route.host, "condor_rm", *self.route.flags, self.cluster)
        until(has_left, JOB_TIMEOUT)
