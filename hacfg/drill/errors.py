"""The ways in which a drill goes wrong."""


class DrillSetupError(Exception):
    """This machine cannot hold the drill. That says nothing of the site."""

    def __init__(self, message: str, help: str) -> None:
        super().__init__(message)
        self.help = help


class Failed(Exception):
    """The site's daemons did not do what a step asked of them."""


class PermanentFailure(Failed):
    """A failure that waiting will not mend."""


class Skipped(Exception):
    """A step that this site gives no way to take. The message says why."""


class Stopped(Exception):
    """The drill is over: a step has failed, or the lab was closed."""
