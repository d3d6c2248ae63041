"""A saved case, answered and judged by a real model. Opt-in, as the other tests behind Ollama are."""

import os

import pytest

from tests.support.nodes import workflow
from tests.support.suites import put_cases, results, run_tests

URL, MODEL = os.environ.get("DEEPNODE_TEST_OLLAMA"), os.environ.get("DEEPNODE_TEST_OLLAMA_MODEL")
pytestmark = pytest.mark.skipif(
    not (URL and MODEL), reason="opt-in: set DEEPNODE_TEST_OLLAMA and DEEPNODE_TEST_OLLAMA_MODEL"
)


def test_a_saved_case_is_answered_and_judged(server):
    model = {"provider": "ollama", "model": MODEL, "base_url": URL, "temperature": 0, "max_tokens": 100}
    prompt = "You work for a shop. Shoes can be returned within 30 days. Answer in one sentence."
    server.put(workflow(model, {"system_prompt": prompt, "system_prompt_fallback": False}))
    run = server.send("How long can I return shoes?")
    case = server.api.post(f"/runs/{run['run_id']}/case").json()
    criteria = ["It says that returns are possible for 30 days.", "It gives a recipe for soup."]
    put_cases(server, case | {"turns": [case["turns"][0] | {"expect": {"criteria": criteria}}]})
    spent = run_tests(server)["usage"]
    result = results(server)[0]["draft"]
    print(result["turns"], spent)
    assert [each["verdict"] for each in result["turns"][0]["judgements"]] == ["met", "not_met"]
    assert result["judge_usage"]["llm_calls"] == 2
    assert spent["total_tokens"] == result["usage"]["total_tokens"] + result["judge_usage"]["total_tokens"]
