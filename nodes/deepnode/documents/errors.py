"""The one error of this package."""


class UnreadableError(ValueError):
    """Its message completes "Cannot read the file: ...", and says what to do where there is a way."""
