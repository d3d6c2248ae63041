"""A run as one reader may see it. Every way in draws this view, and decides nothing for itself."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

from pydantic import Field

from deepnode.conversations import words
from deepnode.documents.links import FileLink, linked_paths, with_links_replaced
from deepnode.documents.previews import as_plain_line
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice, joined
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.history.objects import Output, Run
from deepnode.spec.actions import any_effect, is_half_done
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Part
from deepnode.spec.endings import OUTSIDE_CAUSES, Ending, Stop, about_limits, has_answer
from deepnode.spec.events import Status
from deepnode.spec.feedback import Feedback
from deepnode.spec.handover import OWNER
from deepnode.spec.pauses import OWNERS_CHOICES, Question, WaitingCall

_UNAPPROVED = {"withdrawn": Notice("withdrawn"), "by_owner": Notice("stopped_by_owner")}
"""What the person who asked is told of a request that was stopped while it waited for the owner."""


class Citation(Output):
    number: int
    label: str


class SharedFile(Output):
    node: str
    path: str
    size: int
    is_linked: bool = Field(description="Whether the answer links to it, or shows it.")


class CallToDecide(WaitingCall, frozen=True):
    parts: list[Part] = Field(description="The request in words.")


class View(Output):
    """What one reader is told of a run."""

    run_id: str
    status: Status
    ending: Ending | None
    output: str = Field(description="The answer, its sources and the remark, as one text. It may be empty.")
    answer: str = Field(description="In Markdown. A link to one of `files` has the file's path as its target.")
    sources: list[Citation] = Field(description="What the answer's citations stand for.")
    remark: str = Field(description="What deepnode says itself, such as why there is no answer. It is plain text.")
    can_retry: bool = Field(description="Whether it is safe to offer sending the message again.")
    files: list[SharedFile]
    approvals: list[CallToDecide] = Field(description="The waiting calls that this reader may decide.")
    questions: list[Question]
    is_postponed: bool = Field(default=False, description="Whether it waits out an outage of its provider.")
    waits_for_owner: bool
    is_held: bool = Field(default=False, description="Whether it goes on when a person gives the conversation back.")
    is_from_person: bool = Field(default=False, description="Whether a person wrote the answer, and not the agent.")
    author: str = Field(default="", description="That person's name. It is empty for the owner.")
    byline: str = Field(default="", description="Says that a person wrote it, in plain text. `output` begins with it.")
    feedback: Feedback | None = Field(default=None, description="How its reader has rated it.")

    def cited_answer(self, link: Callable[[FileLink, SharedFile], str]) -> str:
        """With its sources, and with each link to a file as this way in has to write it."""
        files = {file.path: file for file in self.files}
        answer = with_links_replaced(
            self.answer, lambda each: link(each, files[each.path]) if each.path in files else None
        )
        return _with_byline(self.byline, _with_sources(answer, self.sources))


class RunWithView(Run):
    """One message's way through a workflow."""

    view: View = Field(description="What its reader is told.")


def run_object(run: Run, audience: Audience, language: Language) -> RunWithView | View:
    """What a program is given. All else of a run is the workflow's insides, so a guest gets the view alone."""
    view = view_of(run, audience, language)
    if (
        run.kind == "message"
        and (view.is_held or run.ending == "handed_over")
        and audience != "owner"
        and not view.output
    ):
        # It may show nothing but the reply to its request, where a chat shows the hand-over's notices.
        passed_on = Notice("passed_to_person").say(language)
        view = view.model_copy(update={"remark": passed_on, "output": passed_on})
    return view if audience == "guest" else RunWithView.model_construct(**dict(run), view=view)


def with_view(run: Run, audience: Audience = "owner") -> RunWithView:
    return RunWithView.model_construct(**dict(run), view=view_of(run, audience))


def view_of(run: Run, audience: Audience, language: Language = ENGLISH) -> View:
    """`language` is that of what deepnode says itself."""
    answer = well_formed(_answer(run, audience))
    linked = linked_paths(answer)
    files = _files(run, audience, linked)
    paths = {file.path for file in files}
    answer = with_links_replaced(
        answer, lambda each: each.pointing_at(quote(each.path)) if each.path in paths else None
    )
    unnamed = Notice("internal_document").say(language)
    sources = [
        Citation(number=each.number or 0, label=each.label if each.url or audience != "guest" else unnamed)
        for each in run.cited_sources(answer)
    ]
    waits_for_owner = any(call.approver == "owner" for call in run.approvals)
    if waits_for_owner and audience != "owner":
        remark = Notice("owner_is_asked").say(language)
    else:
        remark = well_formed(_remark(run, audience, language))
    author = run.author if run.kind == "reply" and run.author != OWNER else ""
    byline = words.byline(author).say(language) if run.kind == "reply" else ""
    return View(
        run_id=run.run_id,
        status=run.status,
        ending=run.ending,
        output="\n\n".join(filter(None, [_with_byline(byline, _with_sources(answer, sources)), remark])),
        answer=answer,
        sources=sources,
        remark=remark,
        can_retry=_can_retry(run),
        files=files,
        approvals=[_to_decide(call, audience, language) for call in run.approvals if may_decide(call, audience)],
        questions=[_without_names(each) if audience == "guest" else each for each in run.questions],
        waits_for_owner=waits_for_owner,
        is_held=run.status == "waiting" and run.kind != "handover" and not (run.approvals or run.questions),
        is_from_person=run.kind == "reply",
        author=author,
        byline=byline,
        is_postponed=run.retry_at is not None,
        feedback=run.rating and Feedback(rating=run.rating, comment=run.rating_comment),
    )


def may_decide(call: WaitingCall, audience: Audience) -> bool:
    return audience == "owner" or call.approver == "user"


def _with_sources(answer: str, sources: Sequence[Citation]) -> str:
    lines = "  \n".join(f"[{source.number}] {as_plain_line(source.label)}" for source in sources)
    return f"{answer}\n\n{lines}" if lines else answer


def _with_byline(byline: str, answer: str) -> str:
    return f"**{as_plain_line(byline)}**\n\n{answer}".rstrip() if byline else answer


def _answer(run: Run, audience: Audience) -> str:
    if run.kind == "task" or run.ending is None:
        return ""  # A task's report answers for it.
    if has_answer(run.status, run.ending):
        return run.output
    # A subagent writes for the main agent, and may name the workflow's insides.
    return "" if audience == "guest" else run.report


def _files(run: Run, audience: Audience, linked: set[str]) -> list[SharedFile]:
    """Where several nodes have one path, a link means the file of the last."""
    if run.kind == "reply":
        return [SharedFile(node="", path=file.path, size=file.size, is_linked=False) for file in run.attachments]
    if run.kind == "task" or run.ending in (None, "silent", "handed_over"):
        return []
    written = [(node_id, file) for node_id, node in run.nodes.items() for file in node.files]
    last_writers = {file.path: node_id for node_id, file in written}
    files = [
        SharedFile(
            node=node_id,
            path=file.path,
            size=file.size,
            is_linked=file.path in linked and last_writers[file.path] == node_id,
        )
        for node_id, file in written
    ]
    return [file for file in files if file.is_linked or audience != "guest"]


def _is_answered_at_limit(run: Run) -> bool:
    return run.ending == "limit" and has_answer(run.status, run.ending)


def _can_retry(run: Run) -> bool:
    if _is_answered_at_limit(run):
        return False  # The same message would repeat the work, and meet the same limit.
    is_unanswered = run.ending not in (None, "answered", "silent", "joined", "handed_over") and run.cause != "by_owner"
    may_repeat_an_action = run.tasks or any_effect(run.actions) or run.is_near_untold_action
    return is_unanswered and run.kind == "message" and not may_repeat_an_action


def _remark(run: Run, audience: Audience, language: Language) -> str:
    # A task's report tells what the task kept.
    has_ended = run.ending not in (None, "joined") and run.kind != "task"
    kept = dict.fromkeys(each for node in run.nodes.values() for each in node.remembered if has_ended)
    notes = [words.kept_for_later(each).say(language) for each in kept]
    return "\n\n".join(filter(None, [_about_the_ending(run, audience, language), *notes]))


def _about_the_ending(run: Run, audience: Audience, language: Language) -> str:
    if run.retry_at is not None:
        return Notice("postponed").say(language)
    if run.notice:
        return words.HANDOVER_NOTICES[run.notice].say(language)
    if run.kind == "handover" or run.ending in (None, "answered", "silent", "joined"):
        return ""
    partly_done = words.partly_done(run.actions, audience, language) if is_half_done(run.ending, run.actions) else ""
    if run.ending == "handed_over":
        return partly_done
    if run.kind == "task":  # Only one that was stopped on purpose has no report.
        is_unreported = run.cause not in (None, "limit", "daily_limit", "crashes")
        return joined(Notice("task_stopped"), partly_done).say(language) if partly_done and is_unreported else ""
    summary = _plain_summary(run).say(language) if audience == "guest" else _summary(run, audience)
    cause = "" if audience == "guest" else _cause(run, audience)
    return "\n\n".join(filter(None, [summary, cause, partly_done]))


def _plain_summary(run: Run) -> Notice:
    if run.ending == "cut_short":
        return Notice("cut_short")
    if _is_answered_at_limit(run):
        return Notice("answered_at_limit")
    if run.cause in _UNAPPROVED:
        return _UNAPPROVED[run.cause]
    if run.cause == "daily_limit":
        return joined(Notice("daily_limit"), Notice("write_tomorrow")) if _can_retry(run) else Notice("daily_limit")
    if run.ending in ("stopped", "superseded") and run.cause not in ("crashes", "other_step"):
        return Notice("stopped")
    return joined(Notice("not_finished"), Notice("try_again")) if _can_retry(run) else Notice("not_finished")


def _summary(run: Run, audience: Audience) -> str:
    if _is_answered_at_limit(run):
        return "\n".join(about_limits(warning for node in run.nodes.values() for warning in node.warnings))
    if run.report and not has_answer(run.status, run.ending):
        return words.REPORT_AS_IT_CAME
    if run.cause in _UNAPPROVED and audience != "owner":
        return str(_UNAPPROVED[run.cause])
    if run.cause in OUTSIDE_CAUSES:
        return Stop.because(run.cause).sentence
    # Any other output says what happened, and names the setting if it was a limit.
    return str(_plain_summary(run)) if run.ending in ("failed", "cut_short") else run.output


def _cause(run: Run, audience: Audience) -> str:
    if run.ending == "failed":
        error = run.error or ""
        return error if audience == "owner" else clip(error.strip().partition("\n")[0], 300)
    if run.ending in ("cut_short", "no_answer"):
        return "\n".join(warning for node in run.nodes.values() for warning in node.warnings)
    return ""


def _without_names(question: Question) -> Question:
    return question.model_copy(update={"node": "", "agent": ""})


def _to_decide(call: WaitingCall, audience: Audience, language: Language) -> CallToDecide:
    if audience == "guest":
        # They have been shown the calls of this tool, and of no other.
        seen = [action for action in call.earlier_actions if action.tool == call.tool and action.approved_by]
        call = call.model_copy(update={"node": "", "agent": "", "earlier_actions": seen})
        call = call.model_copy(update={"reason": None, "tool_node": "", "wired_tool": "", "tool_change": ""})
    if audience != "owner":
        call = call.model_copy(update={"choices": [each for each in call.choices if each not in OWNERS_CHOICES]})
    return CallToDecide(**dict(call), parts=words.approval(call, language))
