"""Langflow's own limits on what a flow may do on the server, applied to the settings that grant such a thing."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lfx.utils.file_path_security import LocalFileAccessError, enforce_current_file_access
from lfx.utils.python_repl_security import CodeExecutionDisabledError, ensure_code_execution_enabled

from deepnode import Problem
from deepnode.hosts.langflow.form import SETTINGS


def refusals(config: Mapping[str, Any]) -> Iterator[Problem]:
    """A granting switch runs commands, and any other granting setting names folders."""
    for setting in SETTINGS:
        value = config[setting.name]
        if not (value and setting.hint.get("grants") and setting.is_shown(config)):
            continue
        try:
            if value is True:
                ensure_code_execution_enabled()
            else:
                for folder in value if isinstance(value, list) else [value]:
                    enforce_current_file_access(Path(folder.strip()).expanduser().absolute())
        except CodeExecutionDisabledError as error:
            yield Problem(f"Langflow does not allow it. {error}", setting.name)
        except LocalFileAccessError:
            fix = "Leave it empty, or start Langflow with LANGFLOW_RESTRICT_LOCAL_FILE_ACCESS=false."
            yield Problem(f"Langflow keeps flows out of the server's folders. {fix}", setting.name)
