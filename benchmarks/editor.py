"""How soon the language server answers, on Linux: python -m benchmarks.editor [SITE]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks import workload
from benchmarks.measure import HACFG, compile_hacfg

_WARM_UP = 3


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the server


class Editor:
    """Has one site open in a real `hacfg lsp`."""

    def __init__(self, server: "subprocess.Popen[bytes]", file: Path, text: str) -> None:
        self._server, self._uri, self._text, self._version = server, file.as_uri(), text, 0
        self._published: dict[str, Any] = {}
        self._request("initialize", capabilities={}, processId=None, rootUri=file.parent.as_uri())
        self._send("initialized", {})
        document = {"uri": self._uri, "version": 0, "languageId": "hac", "text": text}
        self._send("textDocument/didOpen", {"textDocument": document})
        self._await_findings()

    def edit(self) -> None:
        """Changes an option, and waits for the findings."""
        self._type()
        self._await_findings()

    def ask(self, method: str) -> None:
        """Changes an option, and at once asks about its name."""
        self._type()
        position = {"line": self._text.count("\n") + 1, "character": len("slurm { Kill")}
        document = {"uri": self._uri}
        if not self._request(f"textDocument/{method}", textDocument=document, position=position):
            raise RuntimeError(f"no answer to {method}")

    def timed(self, action: Callable[[], None], times: int) -> Timing:
        """The medians, in a warm server that is idle before each action."""
        runs = []
        for _ in range(_WARM_UP + times):
            self._await_idle()
            began, spent = time.perf_counter(), self._cpu_seconds()
            action()
            runs.append((time.perf_counter() - began, self._cpu_seconds() - spent))
            self._await_findings()
        self._await_idle()
        return Timing(*map(median, zip(*runs[_WARM_UP:], strict=True)))

    @property
    def mib(self) -> float:
        pages = int(Path(f"/proc/{self._server.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def _cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _await_idle(self) -> None:
        """The server collects its garbage after it has answered."""
        spent = -1.0
        while spent != (spent := self._cpu_seconds()):
            time.sleep(0.05)

    def _type(self) -> None:
        self._version += 1
        document = {"uri": self._uri, "version": self._version}
        change = {"text": f"{self._text}\nslurm {{ KillWait = {30 + self._version}s }}\n"}
        self._send("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def _await_findings(self) -> None:
        """Raises if there is an error, since a refusal is quick."""
        while self._published.get("version") != self._version:
            self._receive()
        if errors := [each for each in self._published["diagnostics"] if each["severity"] == 1]:
            raise RuntimeError(errors[0]["message"])

    def _request(self, method: str, **params: Any) -> Any:
        self._send(method, params, id=1)
        while (message := self._receive()).get("id") != 1:
            pass
        return message["result"]

    def _send(self, method: str, params: dict[str, Any], **more: int) -> None:
        assert self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more})
        self._server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self._server.stdin.flush()

    def _receive(self) -> Any:
        stream = self._server.stdout
        assert stream
        length = int(stream.readline().partition(b":")[2])
        while stream.readline().strip():
            pass
        message = json.loads(stream.read(length))
        if message.get("method") == "window/showMessage":
            raise RuntimeError(message["params"]["message"])
        if message.get("method") == "textDocument/publishDiagnostics":
            self._published = message["params"]
        return message


@contextmanager
def editing(text: str) -> Iterator[Editor]:
    """The site must have a `slurm` block, and no `KillWait`."""
    pipe = subprocess.PIPE
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "site.hac")).write_text(text)
        with subprocess.Popen([*HACFG, "lsp"], cwd=folder, stdin=pipe, stdout=pipe) as server:
            try:
                yield Editor(server, file, text)
            finally:
                server.kill()


def main(text: str) -> None:
    compile_hacfg()
    print("| after a change | seconds | of CPU | MiB |\n|---|---|---|---|")
    with editing(text) as editor:
        for name, action in {
            "findings": editor.edit,
            "completion": lambda: editor.ask("completion"),
            "hover": lambda: editor.ask("hover"),
        }.items():
            seconds, cpu_seconds = editor.timed(action, 9)
            print(f"| {name} | {seconds:.2f} | {cpu_seconds:.2f} | {editor.mib:.0f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text() if sys.argv[1:] else workload.with_many_roles())
