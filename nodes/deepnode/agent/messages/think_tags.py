"""Separates a model's answer from the reasoning that some models put between think tags."""

import re

from langchain_core.messages import BaseMessage

_TAGS = ("<think>", "</think>", "<thinking>", "</thinking>")
_MARKS = re.compile("(" + "|".join([*_TAGS, "`+"]) + ")")
# A closing tag is judged by the two characters after it.
_UNDECIDED = re.compile(r"</think(ing)?>.?\Z", re.DOTALL)
_MENTION = re.compile(r"""(\w \0( [a-z]|[.,;:?!)]))|(["']\0["'])""")


class AnswerFilter:
    """Feed it a reply in pieces of any size; the pieces it returns add up to `text`.

    A tag inside backticks is part of the answer. A closing tag alone, unless it is quoted or a word of a sentence,
    means that the chat template opened the reasoning: `text` starts again and `restarts` goes up.
    """

    def __init__(self) -> None:
        self.restarts = 0
        self._answer: list[str] = []
        self._unread = ""
        self._thought: list[str] | None = None
        self._has_thought = False
        self._code_fence = ""
        self._closed_in_code: int | None = None
        """Where the answer would begin, had the reasoning left its last backtick open."""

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
        while undecided := _UNDECIDED.search(ready):
            ready = ready[: undecided.start()].rstrip("`")
        self._unread = self._unread[len(ready) :]
        return self._read(ready)

    def finish(self) -> str:
        rest, self._unread = self._read(self._unread), ""
        if self._thought is not None and self._answer:
            # A tag in the middle of the answer that never closes was only mentioned.
            self._answer.append("".join(self._thought))
            rest += self._answer[-1]
        self._thought = None
        if self._closed_in_code is not None and self._has_stray_backtick():
            self._answer = ["".join(self._answer[self._closed_in_code :]).lstrip()]
            self.restarts += 1
            return self.text
        return rest

    def _has_stray_backtick(self) -> bool:
        runs = re.findall("`+", self.text)
        return any(runs.count(run) % 2 for run in set(runs))

    def _read(self, text: str) -> str:
        known = len(self._answer)
        read = 0
        for part in filter(None, _MARKS.split(text)):
            read += len(part)
            is_tag = part in _TAGS and not self._code_fence
            closes = is_tag and part.startswith("</")
            if self._thought is not None:
                self._thought.append(part)
                if closes:
                    self._thought = None
            elif is_tag and not closes:
                self._thought, self._has_thought = [part], True
            elif closes and not self._has_thought and not self._is_mention(text[read : read + 2]):
                self._answer, known, self._has_thought, self._closed_in_code = [], 0, True, None
                self.restarts += 1
            else:
                self._keep(part)
                if part in _TAGS and part.startswith("</") and self._code_fence and not self._has_thought:
                    self._closed_in_code = self._closed_in_code or len(self._answer)
        return "".join(self._answer[known:])

    def _is_mention(self, after: str) -> bool:
        before = "".join(self._answer[-2:])[-2:]
        return bool(_MENTION.search(f"{before}\0{after}"))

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
