"""The exceptions of a drill."""

from hacfg.diagnostics import ErrorWithHelp

OTHER_ROOT = "give a root that has it with --rootfs, or drill without it"


class DrillSetupError(ErrorWithHelp):
    """This machine or its root cannot run the drill. The site may well be sound."""


class Failed(Exception):
    """The site's daemons did not do what a step asked of them."""


class PermanentFailure(Failed):
    """A failure that is not worth retrying."""


class Skipped(Exception):
    """A step that does not apply to this site. The message says why."""


class Stopped(Exception):
    """The drill is over: a step has failed, or the namespaces were closed."""
