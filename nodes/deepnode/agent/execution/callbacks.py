"""The caller's LangChain callbacks, which see an execution as a part of the caller's own run."""

from collections.abc import Awaitable, Sequence
from contextvars import ContextVar
from typing import TypeVar

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.runnables.config import RunnableConfig, ensure_config, var_child_runnable_config
from langsmith.utils import tracing_is_enabled

from deepnode.agent.execution.context import Execution
from deepnode.spec.identity import Speaker

T = TypeVar("T")

# An outer node's would count each call twice. A host graph's would stream what is not for the user, such as summaries.
_NOT_INHERITED = ("deepnode.", "langgraph.pregel.")
_OF_HOST_GRAPH = ("langgraph_", "checkpoint_", "thread_id")

_callers_config: ContextVar[RunnableConfig | None] = ContextVar("callers_config", default=None)


async def outside_host_graph(work: Awaitable[T], config: RunnableConfig | None = None) -> T:
    """Called inside a host's LangGraph node, our graph would become its subgraph. Needs a task of its own."""
    _callers_config.set(ensure_config(config) if config or var_child_runnable_config.get() else None)
    var_child_runnable_config.set(None)
    return await work


def observed_by(own: Sequence[BaseCallbackHandler], execution: Execution) -> RunnableConfig:
    """The part of the graph's config that says who sees it. Our own callbacks come first, as they may refuse a call."""
    given = _callers_config.get() or {}
    if not (given or tracing_is_enabled()):
        return {"callbacks": list(own)}
    theirs = given.get("callbacks") or []
    manager = theirs.copy() if isinstance(theirs, BaseCallbackManager) else BaseCallbackManager(theirs, theirs)
    kept = [each for each in manager.inheritable_handlers if not type(each).__module__.startswith(_NOT_INHERITED)]
    manager.set_handlers([*own, *kept])
    metadata = {name: value for name, value in given.get("metadata", {}).items() if not name.startswith(_OF_HOST_GRAPH)}
    conversation = Speaker(execution.user.id, execution.user.chat_id).conversation_id(execution.workflow_id)
    return {
        "callbacks": manager,
        "run_name": given.get("run_name") or execution.node_id,
        "tags": given.get("tags", []),
        "metadata": {"user_id": execution.user.id, "session_id": conversation, **metadata},
    }
