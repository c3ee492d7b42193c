"""The ways in which a drill goes wrong."""

from hacfg.diagnostics import ErrorWithHelp


class DrillSetupError(ErrorWithHelp):
    """This machine cannot hold the drill. That says nothing of the site."""


class Failed(Exception):
    """The site's daemons did not do what a step asked of them."""


class PermanentFailure(Failed):
    """A failure that waiting will not mend."""


class Skipped(Exception):
    """A step that this site gives no way to take. The message says why."""


class Stopped(Exception):
    """The drill is over: a step has failed, or the lab was closed."""
