"""The error for a job that fails, which the command line imports before any heavy library."""


class JobError(RuntimeError):
    """A job failed through no known fault of the input. `trace` is its traceback, as text."""

    def __init__(self, message: str, trace: str = ""):
        super().__init__(message, trace)
        self.message, self.trace = message, trace

    def __str__(self) -> str:
        return self.message
