from functools import partial

import pytest

from deepnode.cases.criteria import judge_for
from deepnode.cases.format import Case
from deepnode.cases.plans import plan_for
from deepnode.cases.running import Bench, run_case
from deepnode.spec.config import parse_config
from tests.support.site import Site


@pytest.fixture
def web():
    with Site() as site:
        yield site


@pytest.fixture
def play(storage, tmp_path):
    """Runs one case in this process, and returns its result."""

    async def run(document, *, real_tools=False, judge="", **case):
        written = parse_config(Case, {"name": "a case", **case})
        judging = partial(judge_for, document, judge, storage)
        plan = plan_for(document, written, judge=judging)
        return await run_case(plan, Bench(storage, tmp_path, sends_actions=real_tools))

    return run
