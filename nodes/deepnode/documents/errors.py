"""The one error of this package."""

from deepnode.plumbing.readers.jobs import JobError


class UnreadableError(JobError):
    """Its message completes "Cannot read the file: ...", and says what to do where there is a way."""
