"""The error that every part of irdc raises for a cause that the user can put right."""


class IrdcError(Exception):
    """Its message names the cause; the command line prints it without a traceback."""


def message(error: IrdcError | OSError) -> str:
    """The line that a command ends with."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"irdc: {error.filename}: {error.strerror}"
    return f"irdc: {error}"
