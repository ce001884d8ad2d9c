"""What falter raises."""


class FalterError(Exception):
    """The base of falter's errors."""


class InputError(FalterError, ValueError):
    """Bad usage or input. The command line exits with status 2."""


class BrokenError(FalterError, RuntimeError):
    """The environment, the agent or the trainer broke so that there is no result. Status 3."""


class GateError(FalterError, AssertionError):
    """A check that was asked for does not hold. Status 1. A result's `check()` raises it."""


class GateWarning(UserWarning):
    """A call has returned a result whose `holds` is false."""
