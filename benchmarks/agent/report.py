"""Compares the two sides' saved attempts."""

from collections.abc import Iterator, Mapping, Sequence
from math import comb

from benchmarks.agent.sides import Attempt
from benchmarks.agent.tasks import Task


def sign_test(wins: int, losses: int) -> float:
    """How likely so uneven a split is between two sides that are equally good."""
    tosses = wins + losses
    return float(min(2 * sum(comb(tosses, heads) for heads in range(min(wins, losses) + 1)) / 2**tosses, 1))


def table(tasks: Sequence[Task], ours: Mapping[str, Attempt], stock: Mapping[str, Attempt]) -> Iterator[str]:
    """Markdown, of the tasks that both sides have attempted."""
    tasks = [task for task in tasks if task.name in ours and task.name in stock]
    parts = {
        "Tuned on": [task for task in tasks if not task.is_held_out],
        "Held out": [task for task in tasks if task.is_held_out],
        "All": tasks,
        **{task.group.capitalize(): [each for each in tasks if each.group == task.group] for task in tasks},
    }
    yield "| Tasks | deepnode passes | Stock passes | deepnode's tokens | Stock's tokens | Share | Sign test |"
    yield "|---|---|---|---|---|---|---|"
    for title, part in parts.items():
        if not part:
            continue
        passed, stock_passed = ({task.name for task in part if not side[task.name].faults} for side in (ours, stock))
        tokens, stock_tokens = (sum(side[task.name].tokens for task in part) for side in (ours, stock))
        share = f"{tokens / stock_tokens:.0%}" if stock_tokens else "unknown"
        chance = sign_test(len(passed - stock_passed), len(stock_passed - passed))
        cells = [f"{title} ({len(part)})", len(passed), len(stock_passed), f"{tokens:,}", f"{stock_tokens:,}", share]
        yield f"| {' | '.join(map(str, cells))} | p = {chance:.2g} |"
