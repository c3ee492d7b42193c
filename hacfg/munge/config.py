"""munged's effective command line on one host."""

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.version import Version
from hacfg.munge.flags import Flag
from hacfg.native.image import Image


@frozen(eq=False, kw_only=True)
class Config:
    image: Image
    version: Version | None  # given, or what the system ships
    span: Span  # the line that sets the options, or else the start of a file
    whole: bool  # False if some words are left to a shell or a template
    flags: tuple[Flag, ...]  # what munged gets, in order, unknown ones included
    file: str | None  # /etc/default/munge or /etc/sysconfig/munge, if the host has one
    variable: str | None  # OPTIONS or DAEMON_ARGS, if that file sets one
    # Whether the service passes that variable to munged; None if the files cannot tell. Up to
    # 0.5.13 this goes by upstream's unit, which reads no file.
    is_read: bool | None
    unread: tuple[Flag, ...]  # the variable's flags where `is_read` is False; not in `flags`
    exec_start: Span | None  # the drop-in's line that replaces the packaged command

    def get(self, name: str) -> Flag | None:
        """The flag in effect, which is the last: `--socket`, or just `socket`."""
        wanted = "--" + name.removeprefix("--")
        return next((flag for flag in reversed(self.flags) if flag.name == wanted), None)
