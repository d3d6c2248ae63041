"""Reads a small model's plain-text verdicts leniently. None always means unreadable."""

import re
from typing import Literal

from deepnode.spec.lookups import DEFAULT_BREADTH

Effort = Literal["DIRECT", "TOOL", "DEEP_RESEARCH"]

_EFFORT = re.compile(r"(?<![a-z])(direct|tools?|deep(?:[ _\\-]*research)?|research)(?![a-z])", re.IGNORECASE)
_DOUBT = re.compile(r"\b(not|unsure|maybe|unclear|either)\b|n't", re.IGNORECASE)
_NEGATION = re.compile(r"\b(not|irrelevant|but|except|unrelated)\b|n't")
_MOST_RESULTS = 20
_SHORT_WORDS = 6


def read_effort(reply: str) -> Effort | None:
    """The first line decides if it can: an explanation after it may name the other efforts."""
    for text in (reply.strip().partition("\n")[0].split(" because ")[0], reply):
        # In a sentence, "tool" and "direct" are just words, unless they are in capitals.
        words = [word for word in _EFFORT.findall(text) if word.isupper() or len(text.split()) <= _SHORT_WORDS]
        efforts = {word[:2].lower() for word in words}
        if _DOUBT.search(text) or len(efforts) > 1:
            return None
        if efforts:
            return "DIRECT" if "di" in efforts else "TOOL" if "to" in efforts else "DEEP_RESEARCH"
    return None


def read_breadth(reply: str) -> int:
    if number := re.search(r"(?<![\d.])\d{1,2}(?!\d|\.\s+\S)", reply):
        return min(int(number[0]), _MOST_RESULTS) or DEFAULT_BREADTH
    word = re.search(r"\b(few|many)\b", reply.lower())
    return {"few": 3, "many": 10}[word[1]] if word else DEFAULT_BREADTH


def read_relevant(reply: str, count: int) -> set[int] | None:
    """The numbers, from 1, of the results that the reply calls relevant."""
    everything = set(range(1, count + 1))
    text = reply.lower().replace("*", "")
    judged = re.findall(
        r"^\W*(?:result\s*)?\[?(\d+)\W+(?:is\s+)?(not relevant|irrelevant|relevant|yes|no|good|bad)\b", text, re.M
    )
    if len(judged) > 1 or (judged and count == 1):
        refused = {int(number) for number, word in judged if word not in ("relevant", "yes", "good")}
        return everything - refused
    # What follows a later heading such as "Irrelevant:" are the others.
    text = re.split(r"\n\W*(?:irrelevant|not relevant|unrelated)[^\n:]*:", text.strip())[0]
    first, _, rest = text.partition("\n")
    answer = first if _NEGATION.search(first.partition(":")[0]) else re.sub(r"^[^:\d]*:", "", first)
    lines = [line for line in (answer, *rest.splitlines()) if line.strip()] or [""]
    listed = [found[1] for line in lines if (found := re.match(r"\W*(\d+(?:\W+\d+)*)", line))]
    is_list = len(listed) == len(lines) > 1
    answer = " ".join(lines) if is_list else lines[0]
    if re.match(r"\W*(none|bad|no|0|irrelevant|not relevant)\b", answer):
        return None if re.search(r"[1-9]", answer) else set()
    if _NEGATION.search(answer):
        return None
    if re.match(r"\W*(all|good|yes)\b", answer):
        return everything
    answer = ", ".join(listed) if is_list else answer
    spans = re.findall(r"(?<!\d)(\d{1,2})(?:\s*-\s*(\d{1,2}))?(?!\d)", answer)
    numbers = {number for start, end in spans for number in range(int(start), int(end or start) + 1)}
    return numbers if numbers and numbers <= everything else None


def read_query(reply: str) -> str:
    lines = [line for line in reply.strip().splitlines() if line.strip() and not line.rstrip().endswith(":")]
    line = re.sub(r"^\W*(new |better |search )*query\W*:", "", lines[0], flags=re.IGNORECASE) if lines else ""
    return line.strip(" *`\"'")[:300]
