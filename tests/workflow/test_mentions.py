"""A problem lists the nodes and file keys in its message, so that a canvas need not search the sentence for them."""

import pytest

from deepnode import ConfigError
from deepnode.workflow.validation import validate
from tests.support.nodes import add_step, workflow

MODEL = {"model": "gpt-4o-mini"}


def only_problem(document):
    with pytest.raises(ConfigError) as raised:
        validate(document)
    [problem] = raised.value.problems
    return problem


@pytest.mark.parametrize(("name", "mentioned"), [("later", "later"), ("chatt", "chat")])
def test_an_expressions_problem_lists_the_node_that_it_names(name, mentioned):
    document = workflow(MODEL, {"system_prompt": f"{{{{ {name}.output }}}}"})
    problem = only_problem(add_step(document, "later", ["agent"]))
    assert f"'{mentioned}'" in problem.message
    assert problem.mentioned_nodes == (mentioned,)


def test_a_problem_lists_the_key_that_follows_a_title():
    problem = only_problem(workflow(MODEL, {"require_approval": ["write_file"]}))
    assert " ('enable_filesystem')" in problem.message
    assert problem.mentioned_keys == ("enable_filesystem",)
