"""What is announced about runs, for `storage.database.changes`."""

ANY_STATE = "runs"
"""Some run's state has changed."""
STOPS = "stops"
"""Some run has been asked to stop."""


def of_run(run_id: str) -> str:
    """It has new events, or another state."""
    return f"run:{run_id}"


def of_settling(run_id: str) -> str:
    """It has ended, or has begun to wait."""
    return f"settled:{run_id}"


def of_conversation(conversation_id: str) -> str:
    """It has a new run, or the state of one of its runs or tasks has changed."""
    return f"conversation:{conversation_id.partition('#')[0]}"
