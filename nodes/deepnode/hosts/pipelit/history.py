"""Has Pipelit's chat history routes show and clear all of a conversation, not only its latest checkpoint."""

from functools import wraps
from types import SimpleNamespace
from typing import Any

from langchain_core.messages import AIMessage

from deepnode import Conversation
from deepnode.hosts.pipelit import records
from deepnode.hosts.pipelit.exchange import in_words


def serve_history(routes: Any) -> None:
    """`routes` is Pipelit's `api.executions`, before its router joins the app."""
    own_checkpointer, own_delete = routes._get_checkpointer, routes.delete_chat_history
    routes._get_checkpointer = lambda: SimpleNamespace(conn=own_checkpointer().conn, get_tuple=_whole_checkpoint)

    @wraps(own_delete)
    def delete(slug: str, db: Any, profile: Any) -> None:
        own_delete(slug, db, profile)
        _conversation(profile.id, routes.get_workflow(slug, profile, db).id).forget()

    router = routes.chat_router
    (route,) = (route for route in router.routes if route.endpoint is own_delete)
    router.routes.remove(route)
    router.add_api_route(route.path, delete, methods=route.methods, status_code=route.status_code)


def _conversation(user_id: object, workflow_id: str | int) -> Conversation:
    state = {"user_context": {"user_profile_id": user_id}}
    return Conversation(state, workflow_id=workflow_id, storage=records.storage())


def _whole_checkpoint(config: dict[str, Any]) -> SimpleNamespace:
    """That of Pipelit's own deep agent holds no messages, and ours lacks a turn that still waits."""
    conversation = _conversation(*config["configurable"]["thread_id"].split(":"))
    messages = conversation.messages()
    for turn in conversation.waiting():
        if turn.is_remembered:
            messages += [*turn.messages, AIMessage(in_words(turn.approvals, turn.questions))]
    return SimpleNamespace(checkpoint={"channel_values": {"messages": messages}})
