"""Each node's result in the database, with its files beside it. Blocking."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import bindparam, select

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip
from deepnode.runs.history.objects import RunNode
from deepnode.spec.errors import DeepNodeError
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage
from deepnode.storage.database import Database
from deepnode.storage.encoding import pack, unpack
from deepnode.storage.files import TableFiles
from deepnode.storage.tables import node_results, node_usage
from deepnode.workflow.verdict import Verdict

_OF_RUN = select(node_results).where(node_results.c.run_id == bindparam("run"))
# In a stored result `files` gives each file's size, so a port of that name that holds anything else goes here.
_OTHER_FILES = "_files"


@dataclass(frozen=True)
class SavedResult:
    """A result without its files."""

    result: StepResult
    sizes: Mapping[str, int] | None

    def view(self) -> RunNode:
        return RunNode.of(self.result, self.sizes or {})


def encoded(result: StepResult) -> bytes:
    """Raises for a result that could be stored and then not be read or shown."""
    try:
        stored, sizes = result.as_stored(), result.files.sizes
        if "files" in stored:
            files = stored.pop("files")
            stored |= {"files": sizes} if sizes or files == {} else {_OTHER_FILES: files}
        RunNode.of(result, sizes)
        return pack(_with_files_read(stored))
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = clip(" ".join(str(error).split()), 200)
        raise DeepNodeError(
            f"its result has to be plain data, such as text, numbers, lists and dicts: {cause}"
        ) from None


def _with_files_read(value: Any) -> Any:
    """A step may return the files that it was given on any port."""
    if isinstance(value, Files) or type(value) is dict:
        return {key: _with_files_read(each) for key, each in value.items()}
    return [_with_files_read(each) for each in value] if type(value) is list else value


def without_conversation(result: StepResult) -> StepResult:
    return replace(result, ports={port: value for port, value in result.ports.items() if port != "messages"})


def _is_interim(result: StepResult) -> bool:
    """Only later steps need the whole conversation, and a copy in every run would add up."""
    return "messages" in result.ports or result.status == "waiting"


class NodeResults:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files(self, run_id: str, node_id: str) -> TableFiles:
        return TableFiles(self._database, f"run:{run_id}:{node_id}")

    def save_files(self, run_id: str, node_id: str, result: StepResult) -> StepResult:
        """Comes before `save`, and may take long. Returns the result with its files as they are stored."""
        area = self.files(run_id, node_id)
        return result.with_files(Files({path: area.write(path, each) for path, each in result.files.data.items()}))

    def save(self, run_id: str, node_id: str, result: StepResult, as_encoded: bytes | None = None) -> None:
        with self._database.transaction():
            self._put(run_id, node_id, as_encoded or encoded(result))
            if usage := result.usage.model_dump(exclude_defaults=True):
                self._database.put(node_usage, {"run_id": run_id, "node_id": node_id, "usage": usage})

    def usage(self, run_ids: Sequence[str]) -> dict[str, dict[str, Usage]]:
        """By run and node."""
        found: dict[str, dict[str, Usage]] = {run_id: {} for run_id in run_ids}
        for row in self._database.rows(select(node_usage).where(node_usage.c.run_id.in_(run_ids))):
            found[row.run_id][row.node_id] = Usage.model_validate(row.usage)
        return found

    def finalise(self, run_id: str, verdict: Verdict, results: Iterable[StepResult]) -> None:
        """As their run ends. `results` are the saved ones, which tell whether there is anything to do."""
        for node_id, saved in self.of_run(run_id).items() if any(map(_is_interim, results)) else ():
            if _is_interim(saved.result):
                result = without_conversation(saved.result)
                result = verdict.imposed_on(result) if result.status == "waiting" else result
                self._amend(run_id, node_id, SavedResult(result, saved.sizes))

    def _amend(self, run_id: str, node_id: str, saved: SavedResult) -> None:
        """Leaves its files and its usage as they are."""
        if saved.sizes is None:
            self._put(run_id, node_id, encoded(saved.result))
        else:
            self._put(run_id, node_id, pack(saved.result.as_stored() | {"files": saved.sizes}))

    def _put(self, run_id: str, node_id: str, stored: bytes) -> None:
        self._database.put(node_results, {"run_id": run_id, "node_id": node_id, "result": stored})

    def of_run(self, run_id: str) -> dict[str, SavedResult]:
        results = {}
        for row in self._database.rows(_OF_RUN, run=run_id):
            stored = unpack(row.result)
            sizes = stored.pop("files", None)
            other = {"files": stored[_OTHER_FILES]} if _OTHER_FILES in stored else {}
            results[row.node_id] = SavedResult(StepResult.from_stored(stored | other), sizes)
        return results

    def whole(self, run_id: str) -> dict[str, StepResult]:
        """With their files, which are not read yet."""
        results = {}
        for node_id, saved in self.of_run(run_id).items():
            stored = self.files(run_id, node_id).all().data if saved.sizes else {}
            files = Files({path: stored.get(path, b"") for path in saved.sizes or ()})
            results[node_id] = saved.result if saved.sizes is None else saved.result.with_files(files)
        return results
