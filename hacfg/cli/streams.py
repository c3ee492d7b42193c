"""Standard output and error for a process in which either may be full, closed or unread."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

from hacfg.cli.reporting import UNUSABLE

BROKEN_PIPE = 141


class _Descriptor(io.FileIO):
    """Saves its first failure for the end, so that no command reports it as a file's."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            if not self.failure:
                return os.write(self.fileno(), data)
        except OSError as failure:
            self.failure = failure
            if isinstance(failure, BrokenPipeError):  # the reader has gone, so stop the command
                raise
        return len(data)


class Streams:
    """Replaces `sys.stdout` and `sys.stderr`."""

    def __init__(self) -> None:
        self._output, sys.stdout = _reopened(1, sys.stdout)
        self._errors, sys.stderr = _reopened(2, sys.stderr)

    def finish(self, status: int) -> int:
        """Flushes both. Returns `status`, or another if a write has failed."""
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        failure = self._output.failure
        with suppress(BrokenPipeError):
            if failure and not isinstance(failure, BrokenPipeError):
                print(
                    f"hacfg: cannot write to standard output: {failure.strerror}", file=sys.stderr
                )
            sys.stderr.flush()
        if isinstance(failure or self._errors.failure, BrokenPipeError):
            return BROKEN_PIPE
        return UNUSABLE if failure else status


def _reopened(number: int, stream: object) -> tuple[_Descriptor, io.TextIOWrapper]:
    encoding, by_line = "utf-8", False
    if isinstance(stream, io.TextIOWrapper):
        encoding, by_line = stream.encoding, stream.line_buffering or stream.write_through
    else:
        # It is closed. Writes must go on failing, and the next file opened must not get its number.
        os.dup2(os.open(os.devnull, os.O_RDONLY), number)
    descriptor = _Descriptor(number, "w", closefd=False)
    buffer = io.BufferedWriter(descriptor)
    return descriptor, io.TextIOWrapper(buffer, encoding, line_buffering=by_line)
