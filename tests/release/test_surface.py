"""What the release offered is still there."""

import pytest
import yaml

from deepnode import build_deep_agent
from tests.release import snapshots
from tests.release.comparing import breaks
from tests.release.installation import RECORDED

RELEASED = yaml.safe_load((RECORDED / "surface.yaml").read_text())


@pytest.fixture(scope="module")
def surface(on_sqlite):
    return yaml.safe_load(on_sqlite.surface())


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_is_gone_changed_or_newly_required(surface, part):
    assert sorted(breaks(RELEASED[part], surface[part])) == []


@pytest.mark.parametrize(
    ("members", "found"),
    [
        ({"user": ["default 1"], "text": ["required"], "new": [{"its own": ["required"]}]}, []),
        ({"user": ["default 1"], "text": ["default 2"]}, []),
        ({"text": ["required"]}, ["run > user is gone"]),
        ({"user": ["default 2"], "text": ["required"]}, ["run > user has lost: default 1"]),
        ({"user": ["default 1"], "text": ["required"], "new": ["required"]}, ["run > new is newly required"]),
    ],
)
def test_only_a_break_counts(members, found):
    released = {"run": [{"user": ["default 1"], "text": ["required"]}]}
    assert list(breaks(released, {"run": [members]})) == found


def test_a_result_is_a_dict_with_the_released_keys(chat_model, storage):
    recorded, node = snapshots.load("sqlite"), build_deep_agent({}, model=chat_model(), storage=storage)
    state = {"messages": ["hi"]}
    for result in (node(state), list(node.stream(state))[-1].result):
        assert isinstance(result, dict)
        assert (result["output"], result["_status"], result["_error"]) == ("ok", "completed", None)
        assert set(recorded["result_keys"]) <= result.keys()
        assert set(recorded["usage_keys"]) <= result["usage"].keys()


def test_the_hook_that_pipelits_environment_holds_finds_pipelit(tmp_path):
    # The installed hook has this import, and passes over an ImportError in silence.
    from deepnode.hosts.pipelit.hook import find_spec

    for file in ("components/__init__.py", "components/deep_agent.py", "services/orchestrator.py"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    assert find_spec("components", [str(tmp_path)]).origin == str(tmp_path / "components/__init__.py")
    assert find_spec("components", [str(tmp_path / "services")]) is None
