"""Erases test cases, which may be copies of a person's conversation. Blocking."""

from sqlalchemy import delete, select

from deepnode.storage.case_tables import case_files, case_results, cases, suite_runs
from deepnode.storage.database import Database


def topic_of_cases(workflow_id: str) -> str:
    """Whoever changes them takes a turn under this name. It is announced when their run has to stop."""
    return f"cases:{workflow_id}"


def erase_cases_of(database: Database, workflow_id: str, user: str) -> int:
    """Those that were made from this user's conversations, with their results. Returns how many."""
    theirs = (cases.c.workflow_id == workflow_id, cases.c.user_id == user)
    results = delete(case_results).filter_by(workflow_id=workflow_id)
    with database.transaction():
        database.take_turns(topic_of_cases(workflow_id))
        database.change(results.where(case_results.c.case_id.in_(select(cases.c.id).where(*theirs))))
        return database.change(delete(cases).where(*theirs))


def erase_all_cases(database: Database, workflow_id: str) -> None:
    with database.transaction():
        database.take_turns(topic_of_cases(workflow_id))
        for table in (case_files, cases, case_results, suite_runs):
            database.change(delete(table).filter_by(workflow_id=workflow_id))
        database.announce(topic_of_cases(workflow_id))
