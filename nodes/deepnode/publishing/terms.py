"""What a workflow's users can spend and what is kept of them, in words, from the settings that enforce it."""

from deepnode.plumbing.text import counted
from deepnode.publishing.signed_links import LINK_DAYS
from deepnode.workflow.daily_limits import DailyLimit
from deepnode.workflow.validation import ValidWorkflow

_SHARERS = {"user": "Each user", "guests": "All guests together", "all": "All users together"}


def terms_of(workflow: ValidWorkflow) -> list[str]:
    limits = workflow.daily_limits
    terms = [_in_words(limit) for limit in limits]
    if not any(limit.shared_by == "all" for limit in limits):
        terms.append("Nothing caps what members, schedules and webhooks spend together.")
    if workflow.retention_days:
        idle = counted(workflow.retention_days, "day")
        kept = "A user's memory and own files stay, and so do tests that you made from it."
        terms.append(f"A conversation is erased once it has been idle for {idle}. {kept}")
    else:
        terms.append("Conversations are kept until you erase them.")
    return [*terms, f"A link to a file in a program's reply lasts {LINK_DAYS} days."]


def _in_words(limit: DailyLimit) -> str:
    if limit.unit == "messages":
        return f"{_SHARERS[limit.shared_by]} can send {limit.amount} a day."
    # A call's cost is known only when it ends. Only a default can apply while some model has no price.
    models = " on models that have a price" if limit.is_default else ""
    return f"{_SHARERS[limit.shared_by]} can spend about {limit.amount} a day{models}."
