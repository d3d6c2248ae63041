"""A tool whose arguments are named by somebody else."""

from typing import Any

from langchain_core.tools import StructuredTool


class AnyArgumentsTool(StructuredTool):
    """Its coroutine gets them as one dict. LangChain would take those named `config` or `run_manager` for its own."""

    async def _arun(self, /, **arguments: Any) -> Any:  # type: ignore[override]
        assert self.coroutine
        return await self.coroutine(arguments)
