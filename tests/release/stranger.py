"""A stranger's node package, written as the release's docs/writing-a-node.md says. Never adapt it to newer code."""

from pathlib import Path
from typing import Annotated

from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from pydantic import Field

from deepnode import Handle, Hint, Look, NodeConfig, NodeSpec, Port, Problem, render_setting


class SignConfig(NodeConfig):
    signature: Annotated[str, Hint("template")] = Field("", title="Signature", description="Ends the reply.")


def build_sign(config, context):
    async def sign(state, control):
        signature = render_setting(config.signature, state, node=context.node_id, setting="signature")
        return {"output": f"{state['messages'][-1].text}\n{signature}"}

    return sign


def check_sign(config, wired):
    if config.signature == "nobody":
        yield Problem("somebody has to sign.", "signature")


SIGN = NodeSpec(
    type="sign",
    kind="step",
    title="Sign",
    description="Adds a signature.",
    config=SignConfig,
    build=build_sign,
    check=check_sign,
    inputs=(Port("messages", "MESSAGES", "The text to sign.", required=True),),
    outputs=(Port("output", "STRING", "The signed text."),),
    look=Look(color="#0ea5e9", icon="signature"),
)


def build_report(config, context):
    async def report(state, control):
        text = state["messages"][-1].text
        if text == "fail":
            raise RuntimeError("the report broke")
        if text == "wait":
            (context.base_dir / "waiting").touch()
            await control.stop.wait()
            (context.base_dir / "saw the stop").touch()
        seen = {
            "ids": [context.workflow_id, context.node_id],
            "tools": [each.name for each in context.wired["tool"]],
            "user": state["user_context"]["user_profile_id"],
            "trigger": state["trigger"]["text"],
            "earlier": state["node_outputs"]["chat"]["text"],
        }
        return {"output": "Reported.", "data": seen, "files": {"/report.bin": b"\x00\xff"}}

    return report


REPORT = NodeSpec(
    type="report",
    kind="step",
    title="Report",
    description="Tells what a step is given.",
    build=build_report,
    inputs=(Port("messages", "MESSAGES", "What to do."),),
    outputs=(Port("output", "STRING", "A word."), Port("data", "OBJECT", "All."), Port("files", "FILES", "A file.")),
    handles=(Handle("tool", "Tools", "tool", "#10b981"),),
)


@tool
def count_words(text: str) -> int:
    """Counts the words of a text."""
    return len(text.split())


WORD_COUNT = NodeSpec(
    type="word_count",
    kind="tool",
    title="Word Count",
    description="Gives the agent `count_words(text)`.",
    build=lambda config, context: count_words,
    tool_names=lambda config: ["count_words"],
)


def _book(entry):
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"{entry}\n")
    return entry


@tool
def reserve(order: str) -> str:
    """Reserves an order."""
    return _book(f"reserved {order}")


@tool
def pay(order: str) -> str:
    """Pays an order."""
    return _book(f"paid {order}")


SHOP = NodeSpec(
    type="shop", kind="tool", title="Shop", description="Two tools.", build=lambda config, context: [reserve, pay]
)


class ParrotModel(FakeListChatModel):
    def bind_tools(self, tools, **options):
        return self


PARROT = NodeSpec(
    type="parrot",
    kind="model",
    title="Parrot",
    description="Says one thing.",
    build=lambda config, context: ParrotModel(responses=["Squawk."]),
    has_price=lambda config, name: False,
)
