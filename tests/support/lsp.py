"""An editor of the smallest kind, which talks to `hacfg lsp` over its standard streams."""

import json
import queue
import re
import threading
from itertools import count

from tests.support.command import start

CURSOR = "‸"
_PATIENCE = 120  # seconds; only a server that will never answer takes this long


def position(text, offset):
    """In UTF-16 units."""
    *above, line = re.split(r"\r\n|\n", text[:offset])
    return {"line": len(above), "character": len(line.encode("utf-16-le")) // 2}


def offset_of(text, place):
    start = [0, *(found.end() for found in re.finditer("\n", text))][place["line"]]
    units = text[start:].encode("utf-16-le")[: 2 * place["character"]]
    return start + len(units.decode("utf-16-le"))


def marked(text, span):
    return text[offset_of(text, span["start"]) : offset_of(text, span["end"])]


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: -offset_of(text, edit["range"]["start"])):
        start, end = (offset_of(text, edit["range"][edge]) for edge in ("start", "end"))
        text = text[:start] + edit["newText"] + text[end:]
    return text


def uri_of(file):
    return file if isinstance(file, str) else file.as_uri()


class Editor:
    def __init__(self, folder, *arguments):
        self.process = start(folder, "lsp", *arguments)
        self._inbox, self._numbers = queue.Queue(), count(1)
        self._versions, self._published = {}, {}
        threading.Thread(target=self._listen, daemon=True).start()
        self.request("initialize", capabilities={}, processId=None, rootUri=folder.as_uri())
        self.notify("initialized")

    def _listen(self):
        stream = self.process.stdout.buffer
        while header := stream.readline():
            while stream.readline().strip():
                pass
            self._inbox.put(json.loads(stream.read(int(header.split(b":")[1]))))
        self._inbox.put(None)

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message})
        self.process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}")
        self.process.stdin.flush()

    def _receive(self):
        message = self._inbox.get(timeout=_PATIENCE)
        assert message, self.process.stderr.read()
        assert "error" not in message, message
        assert message.get("method") != "window/showMessage", message
        if message.get("method") == "textDocument/publishDiagnostics":
            self._published[message["params"]["uri"]] = message["params"]
        return message

    def notify(self, method, **params):
        self._send(method=method, params=params)

    def request(self, method, **params):
        self._send(id=(number := next(self._numbers)), method=method, params=params or None)
        while (message := self._receive()).get("id") != number:
            pass
        return message["result"]

    def about(self, file, method, **params):
        return self.request(f"textDocument/{method}", textDocument={"uri": uri_of(file)}, **params)

    def type(self, file, text):
        """Opens the file if need be, and gives its buffer this text."""
        uri = uri_of(file)
        document = {"uri": uri, "version": next(self._numbers)}
        if uri in self._versions:
            changes = [{"text": text}]
            self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
        else:
            document |= {"languageId": "hac", "text": text}
            self.notify("textDocument/didOpen", textDocument=document)
        self._versions[uri] = document["version"]

    def close(self, file):
        del self._versions[uri_of(file)]
        self.notify("textDocument/didClose", textDocument={"uri": uri_of(file)})

    def close_all(self):
        for uri in [*self._versions]:
            self.close(uri)

    def findings(self, file, rules=None):
        """Those for the newest text. With `rules`, it waits until they are just these."""
        uri = uri_of(file)
        while True:
            last = self._published.get(uri)
            is_fresh = last and last.get("version") == self._versions.get(uri)
            if is_fresh and rules in (None, [each["code"] for each in last["diagnostics"]]):
                return last["diagnostics"]
            self._receive()

    def at_cursor(self, file, text, method):
        self.type(file, text.replace(CURSOR, ""))
        return self.about(file, method, position=position(text, text.index(CURSOR)))

    def leave(self):
        self.request("shutdown")
        self._send(method="exit")
        status, said = self.process.wait(_PATIENCE), self.process.stderr.read()
        for stream in (self.process.stdin, self.process.stdout, self.process.stderr):
            stream.close()
        return status, said
