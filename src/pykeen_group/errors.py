"""The errors that a user's input causes."""


class InputError(ValueError):
    """An invalid file, label or argument. The message is one line that names the cause and the fix.

    The command line prints this error without a traceback. Any other exception is a defect, and keeps its traceback.
    """


class InputFileNotFoundError(InputError, FileNotFoundError):
    """A path that the user gave does not exist."""


class LimitError(InputError):
    """An input exceeds one of the documented limits."""


class DivergenceError(InputError):
    """A model's loss or scores are not finite under the given hyperparameters."""
