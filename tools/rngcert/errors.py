"""Exit statuses, and the error that every command turns into one."""

HOLDS = 0
DOES_NOT_HOLD = 1
COULD_NOT_RUN = 2


class CommandError(Exception):
    """The command could not do its job. The message names the cause and the way out."""

    def __init__(self, message: str, status: int = COULD_NOT_RUN) -> None:
        super().__init__(message)
        self.status = status
