"""The component: its handles and outputs, and one turn of the node for each time that Langflow builds it."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any, ClassVar

from lfx import io
from lfx.custom.custom_component.component import Component
from lfx.schema.data import Data
from lfx.schema.message import Message
from lfx.schema.properties import Usage

import deepnode
from deepnode import DEEP_AGENT, ConfigError, DeepNodeError, InputError, Problem, events
from deepnode.hosts.answers import answer_to_show
from deepnode.hosts.langflow import approvals, conversation, policy
from deepnode.hosts.langflow.form import SETTINGS, read_settings
from deepnode.hosts.langflow.reply import Reply
from deepnode.hosts.langflow.tool_names import with_real_names

_CANNOT_PAUSE = (
    "{}, but this run cannot pause, so the call was not made. Connect the agent to a Chat "
    "Output, and use the Playground, the v2 workflows API in background mode, or `lfx run --human-input`."
)


class DeepAgentBaseComponent(Component):
    display_name = DEEP_AGENT.title
    description = DEEP_AGENT.description
    icon = "Brain"

    inputs: ClassVar[list[Any]] = [
        io.HandleInput(name="llm", display_name="Language Model", input_types=["LanguageModel"], required=True),
        io.HandleInput(name="tools", display_name="Tools", input_types=["Tool"], is_list=True),
        io.MessageInput(name="input_value", display_name="Input", info="The message to answer, with its files."),
        *(setting.as_input() for setting in SETTINGS),
        io.NestedDictInput(
            name="prices",
            display_name="Prices",
            info='For a model with no known price: {"MODEL": {"input": 3, "output": 15}}, in USD per million tokens.',
            advanced=True,
        ),
    ]
    outputs: ClassVar[list[Any]] = [
        io.Output(name="response", display_name="Response", method="build_response", group_outputs=True),
        io.Output(name="details", display_name="Details", method="build_details", group_outputs=True),
    ]

    def update_build_config(self, build_config: Any, field_value: Any, field_name: str | None = None) -> Any:
        if field_name == "tool_mode" and field_value:
            # The editor offers it once the agent may pause. As a tool, it could neither pause nor report its usage.
            raise InputError("The Deep Agent cannot be a tool. Turn Tool Mode off, and use subagents instead.")
        values = {name: field.get("value") for name, field in build_config.items() if isinstance(field, dict)}
        values[field_name] = field_value
        for setting in SETTINGS:
            # A node that was saved before a setting existed gets its field here.
            field = build_config.setdefault(setting.name, setting.as_input().to_dict())
            field["show"] = setting.is_shown(values)
        approvals.mark_as_pausing(build_config, read_settings(values))
        return build_config

    async def build_response(self) -> Message:
        message, _ = await self._outcome()
        return message

    async def build_details(self) -> Data:
        _, result = await self._outcome()
        files = [_described(path, content) for path, content in result["files"].items()]
        ports = {port: result[port] for port in ("data", "todos", "usage")}
        return Data(data={"status": result["_status"], **ports, "files": files})

    def _pre_run_setup(self) -> None:
        self._finished: tuple[Any, dict[str, Any]] | None = None

    async def _outcome(self) -> tuple[Any, dict[str, Any]]:
        """Both outputs come from one turn."""
        if self._finished is None:
            reply = Reply(self)
            try:
                self._finished = await self._take_turn(reply)
            except BaseException as error:
                await reply.abandon()
                if isinstance(error, ConfigError):
                    # Langflow shows an error's first argument, and names the component itself.
                    raise InputError("\n".join(map(_in_form_words, error.problems))) from None
                raise
        return self._finished

    async def _take_turn(self, reply: Reply) -> tuple[Any, dict[str, Any]]:
        config, wired_texts = self._settings()
        # The first build imports the agent's libraries, which would hold up Langflow's other requests.
        node = await asyncio.to_thread(self._build_node, config)
        incoming = self.input_value or Message(text="")
        state = {
            "messages": [await conversation.text_of(incoming)],
            "files": await conversation.attachments_of(incoming),
            "user_context": conversation.user_context(self.graph),
            "node_outputs": {"wired": wired_texts},
            "execution_id": self.graph.run_id,
        }
        decisions = approvals.take_decisions(self._vertex)
        if self.conversation_memory and not decisions and await conversation.opens_the_chat(self.graph, incoming):
            await asyncio.to_thread(node.forget, state)
        try:
            result, complaint = await _advance(node, state, decisions, reply)
        except asyncio.CancelledError:
            if stopped := await node.astop(state):
                await self._conclude(reply, stopped["output"], stopped)
            raise
        if result["_status"] == "waiting":
            if approvals.ask(self._vertex, result, complaint):
                # No usage yet: that of the answer will cover the calls before the pause too.
                return await reply.close(result["output"]), result
            await node.astop(state)
            result["_error"] = _CANNOT_PAUSE.format(
                f"'{result['_approvals'][0]['tool']}' needs approval"
                if result["_approvals"]
                else "The agent has a question ('enable_questions')"
            )
        if result["_error"]:
            await self._conclude(reply, "The run failed.", result)
            raise DeepNodeError(result["_error"])
        return await self._conclude(reply, answer_to_show(result), result), result

    async def _conclude(self, reply: Reply, text: str, result: Mapping[str, Any]) -> Any:
        usage = result["usage"]
        is_known = usage["unreported_calls"] < usage["llm_calls"]
        # A Chat Output adds this up over the components before it.
        self._token_usage = Usage(**usage) if is_known else None
        self.status = await reply.close(text, self._token_usage)
        return self.status

    def _settings(self) -> tuple[dict[str, Any], dict[str, str]]:
        config = read_settings({setting.name: getattr(self, setting.name) for setting in SETTINGS})
        config = with_real_names(config, [tool.name for tool in self._tools()])
        config["require_approval"] = [*(config["require_approval"] or ()), *approvals.marked_tools(self._tools())]
        # Text from another component may hold what a user wrote, so it is inserted and never run as a template.
        wired = {
            setting.name: config[setting.name]
            for setting in SETTINGS
            if setting.hint.get("widget") == "template" and self.get_incoming_edge_by_target_param(setting.name)
        }
        return config | {name: f"{{{{ wired.{name} }}}}" for name in wired}, wired

    def _tools(self) -> list[Any]:
        return [tool for tool in self.tools or () if tool]

    def _build_node(self, config: Mapping[str, Any]) -> Any:
        if not self.llm:
            raise InputError("No model is connected. Connect one to the Language Model handle.")
        if refused := list(policy.refusals(config)):
            raise ConfigError(refused)
        return deepnode.build_deep_agent(
            config,
            model=self.llm,
            tools=self._tools(),
            node_id=self.get_id(),
            workflow_id=conversation.flow_id(self.graph),
            prices=self.prices,
        )


async def _advance(
    node: Any, state: Mapping[str, Any], decisions: list[dict[str, Any]], reply: Reply
) -> tuple[dict[str, Any], str]:
    """The result, and what was wrong with edited arguments, if anything."""
    try:
        return await _follow(node.astream(state, decisions), reply), ""
    except InputError as error:
        if not any(decision.get("decision") == "edit" for decision in decisions):
            raise
        # The call still waits, and Langflow would not take a second answer to the same card.
        return await _follow(node.astream(state), reply), str(error)


async def _follow(stream: AsyncGenerator[Any], reply: Reply) -> dict[str, Any]:
    async with aclosing(stream):
        async for event in stream:
            if isinstance(event, events.Result):
                return event.result
            await reply.show(event)
    raise AssertionError("the stream ends with a result")


def _in_form_words(problem: Problem) -> str:
    key = (problem.setting or "").partition("[")[0].partition(".")[0]
    title = next((setting.declared["title"] for setting in SETTINGS if setting.name == key), None)
    place = f"{title} ({problem.setting})" if title else problem.setting
    return f"{place}: {problem.message}" if place else problem.message


def _described(path: str, content: bytes) -> dict[str, str]:
    try:
        return {"path": path, "text": content.decode()}
    except UnicodeDecodeError:
        return {"path": path, "base64": b64encode(content).decode()}
