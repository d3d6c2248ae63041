"""Separates a model's answer from the reasoning that some models put between think tags."""

import re

from langchain_core.messages import BaseMessage

_TAGS = ("<think>", "</think>", "<thinking>", "</thinking>")
_MARKS = re.compile("(" + "|".join([*_TAGS, "`+"]) + ")")


class AnswerFilter:
    """Feed it a reply in pieces of any size; the pieces it returns add up to `text`.

    A tag inside backticks is part of the answer. A closing tag alone, unless it is a word of a sentence,
    means that the chat template opened the reasoning: `text` starts again and `restarts` goes up.
    """

    def __init__(self) -> None:
        self.restarts = 0
        self._answer: list[str] = []
        self._unread = ""
        self._thought: list[str] | None = None
        self._has_thought = False
        self._code_fence = ""

    @property
    def text(self) -> str:
        return "".join(self._answer)

    def feed(self, piece: str) -> str:
        self._unread += piece
        # What may be the start of a tag, or of a longer run of backticks, waits for the next piece.
        start = self._unread.rfind("<")
        tail = self._unread[start:] if start >= 0 else ""
        is_partial = tail and tail not in _TAGS and any(tag.startswith(tail) for tag in _TAGS)
        ready = self._unread[:start] if is_partial else self._unread.rstrip("`")
        self._unread = self._unread[len(ready) :]
        return self._read(ready)

    def finish(self) -> str:
        rest, self._unread = self._read(self._unread), ""
        if self._thought is not None and self._answer:
            # A tag in the middle of the answer that never closes was only mentioned.
            self._answer.append("".join(self._thought))
            rest += self._answer[-1]
        self._thought = None
        return rest

    def _read(self, text: str) -> str:
        known = len(self._answer)
        for part in filter(None, _MARKS.split(text)):
            is_tag = part in _TAGS and not self._code_fence
            closes = is_tag and part.startswith("</")
            if self._thought is not None:
                self._thought.append(part)
                if closes:
                    self._thought = None
            elif is_tag and not closes:
                self._thought, self._has_thought = [part], True
            elif closes and not self._has_thought and not "".join(self._answer[-1:]).endswith(" "):
                self._answer, known, self._has_thought = [], 0, True
                self.restarts += 1
            else:
                self._keep(part)
        return "".join(self._answer[known:])

    def _keep(self, part: str) -> None:
        if part.startswith("`") and self._code_fence in ("", part):
            self._code_fence = "" if self._code_fence else part
        if kept := part if self._answer else part.lstrip():
            self._answer.append(kept)


def without_thinking(text: str) -> str:
    if "think" not in text:
        return text
    answer = AnswerFilter()
    answer.feed(text)
    answer.finish()
    return answer.text


def answer_of(message: BaseMessage) -> str:
    """Of a reply that `tidy_reply` has been over."""
    return str(message.text).strip()
