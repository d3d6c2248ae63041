"""What the bot answers by itself, with no model call."""

from deepnode.runs.view import Run
from deepnode.spec.identity import Speaker
from deepnode.spec.text import counted
from deepnode.spec.usage import Usage
from deepnode.telegram.context import Context

COMMANDS = {
    "new": "Forget this conversation and start again",
    "stop": "Stop the work, and what is queued",
    "cost": "Show what this conversation has cost",
    "help": "Show what I can do",
}
KNOWN = {"start", *COMMANDS}

_PAGE = 100


def introduction(context: Context) -> str:
    workflow = context.post.binding.workflow
    about = str(workflow.document.get("description", "")) if workflow else ""
    usage = "Send me a message, a document or a photo. In a group, mention me or reply to me."
    listed = "\n".join(f"/{name}: {text}" for name, text in COMMANDS.items())
    return "\n\n".join(filter(None, [about, usage, listed]))


async def obey(context: Context, command: str, speaker: Speaker) -> str:
    """Returns the reply. Each can be repeated after a crash, as later messages wait behind it."""
    workflow_id, dispatcher = context.post.binding.workflow_id, context.dispatcher
    conversation_id = speaker.conversation_id(workflow_id)
    match command:
        case "new":
            await dispatcher.clear(workflow_id, speaker)
            return "This is a new conversation. I have forgotten the last one."
        case "stop":
            queue = await context.storage.call(dispatcher.runs.records.queue, conversation_id)
            # The last one first, so that none starts when the one before it ends.
            for entry in reversed(queue):
                await dispatcher.stop(entry.id)
            # A stopped run answers for itself.
            return "" if queue else "Nothing is running."
        case "cost":
            return await _cost(context, conversation_id)
    return introduction(context)


async def _cost(context: Context, conversation_id: str) -> str:
    usages: list[Usage] = []
    page: list[Run] = []
    while page := await context.storage.call(
        context.dispatcher.runs.history.turns, conversation_id, _PAGE, page[0].run_id if page else None
    ):
        usages += [run.usage for run in reversed(page)]
    if not usages:
        return "This conversation has cost nothing so far."
    total = f"This conversation, {counted(len(usages), 'message')}:\n{Usage.sum(usages).describe()}"
    return total if len(usages) == 1 else f"{total}\n\nThe last message:\n{usages[0].describe()}"
