"""`skills` and `memory_files`: what the prompt says of them. The files themselves are in the workspace."""

from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler, with_prompt

_SKILLS = "When a task fits one of these skills, first read its file with `read_file`, and follow it."
_EDITING = (
    "Keep lasting facts and preferences of this user in these files, with `edit_file`. You need not read them first."
)
_NO_MEMORY = (
    "You have no memory files here, because this conversation is not one known person's own. Never say that you "
    "will remember something for another conversation."
)


class SkillsAndMemory(Middleware):
    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope = current_scope.get()
        skills, memories = scope.execution.workspace.skills, scope.execution.memories
        parts = []
        if skills and any(getattr(tool, "name", None) == "read_file" for tool in request.tools):
            parts.append("\n".join([_SKILLS, *(f"- {skill.path}: {skill.description}" for skill in skills.values())]))
        if memories:
            parts.append(_EDITING)
        elif scope.execution.config.memory_files and not scope.execution.workspace.has_memory:
            parts.append(_NO_MEMORY)
        # Last, and as they were when the turn began, so that the start of the request stays cached.
        parts += [f'<memory path="{path}">\n{text}\n</memory>' for path, text in memories.items()]
        return await handler(with_prompt(request, "\n\n".join(parts)))


def skills_and_memory(config: AgentConfig) -> Capability:
    return Capability(middleware=SkillsAndMemory()) if config.skills or config.memory_files else OFF
