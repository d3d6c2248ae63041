"""Langflow's own limits on what a flow may do on the server, applied to the settings that grant such a thing."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lfx.utils.file_path_security import LocalFileAccessError, enforce_current_file_access
from lfx.utils.python_repl_security import CodeExecutionDisabledError, ensure_code_execution_enabled

from deepnode import Problem
from deepnode.hosts.langflow.form import SETTINGS
from deepnode.hosts.limitations import unenforceable


def refusals(config: Mapping[str, Any]) -> Iterator[Problem]:
    """The shell's settings run code, and any other granting setting names folders."""
    yield from unenforceable(config, "Langflow")
    for setting in SETTINGS:
        value = config[setting.name]
        if not (value and setting.hint.get("grants") and setting.is_shown(config)):
            continue
        try:
            if value is True or setting.name == "shell_packages":
                ensure_code_execution_enabled()
            else:
                named = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else [value]
                for folder in map(str, named):
                    enforce_current_file_access(Path(folder.strip()).expanduser().absolute())
        except CodeExecutionDisabledError as error:
            yield Problem(f"Langflow does not allow it. {error}", setting.name)
        except LocalFileAccessError:
            fix = "Leave it empty, or start Langflow with LANGFLOW_RESTRICT_LOCAL_FILE_ACCESS=false."
            yield Problem(f"Langflow keeps flows out of the server's folders. {fix}", setting.name)
