"""The one error that users see."""


class TailroomError(Exception):
    """A failure whose message names the cause and the remedy. `code` is stable, for programs."""

    def __init__(self, message: str, code: str = "error") -> None:
        super().__init__(message)
        self.code = code


def explain(error: BaseException) -> str:
    """An error in one line, for a person."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
