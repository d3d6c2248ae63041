"""The cases that the server keeps for each workflow, with their latest results. Blocking."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import delete, select

from deepnode.cases.format import Case, CaseFile
from deepnode.cases.results import CaseResult
from deepnode.conversations.case_traces import topic_of_cases
from deepnode.runs.history.objects import Output
from deepnode.spec import limits
from deepnode.spec.errors import InputError, TooLargeError
from deepnode.spec.identity import Speaker
from deepnode.storage.case_tables import case_files, case_results, cases
from deepnode.storage.database import Database
from deepnode.workflow.library import StaleRevisionError, WorkflowLibrary
from deepnode.workflow.validation import digest_of

Side = Literal["draft", "live"]

_ONLY_LABELS = ("id", "name", "note", "made_from")


@dataclass(frozen=True)
class StoredCases:
    judge: str
    cases: list[dict[str, Any]]

    @property
    def document(self) -> dict[str, Any]:
        return {"format": 1, **({"judge": self.judge} if self.judge else {}), "cases": self.cases}

    @property
    def revision(self) -> str:
        return digest_of(self.document)[:16]


@dataclass(frozen=True)
class CaseToRun:
    case: Case
    judge: str
    digest: str


class KeptResult(CaseResult):
    outdated_by: Literal["case", "workflow"] | None = Field(
        description="What has changed since it was run. Null while it is current."
    )


class Compared(Output):
    draft: KeptResult | None
    live: KeptResult | None


class CaseLibrary:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._workflows = WorkflowLibrary(database)

    def get(self, workflow_id: str) -> StoredCases:
        self._workflows.get(workflow_id)
        rows = self._database.rows(select(cases.c.content).filter_by(workflow_id=workflow_id).order_by("position"))
        return StoredCases(self._judge(workflow_id), [row.content for row in rows])

    def ids(self, workflow_id: str) -> list[str]:
        rows = self._database.rows(select(cases.c.id).filter_by(workflow_id=workflow_id).order_by("position"))
        return [row.id for row in rows]

    def to_run(self, workflow_id: str, case_id: str) -> CaseToRun | None:
        row = self._database.first(select(cases.c.content).filter_by(workflow_id=workflow_id, id=case_id))
        judge = self._judge(workflow_id)
        return CaseToRun(Case.model_validate(row.content), judge, _digest(row.content, judge)) if row else None

    def replace(self, workflow_id: str, written: CaseFile, *, over: str | None) -> StoredCases:
        """With `over`, only if that is still their revision."""
        contents = [_content(case) for case in written.cases]
        with self._changing(workflow_id) as earlier:
            if over not in (None, "*", earlier.revision):
                raise StaleRevisionError("The cases were changed elsewhere. Load them again.")
            return self._store(workflow_id, earlier, StoredCases(written.judge, _identified(contents, earlier)))

    def add(self, workflow_id: str, case: Case) -> tuple[dict[str, Any], bool]:
        """For one that is made from a run, which gives only one. Returns that, and whether it is new."""
        content = _content(case)
        with self._changing(workflow_id) as earlier:
            if same := next((each for each in earlier.cases if each.get("made_from") == content["made_from"]), None):
                return same, False
            listed = _identified([*earlier.cases, content], earlier)
            return self._store(workflow_id, earlier, StoredCases(earlier.judge, listed)).cases[-1], True

    def copy(self, workflow_id: str, *, to: str) -> None:
        """Without those made from another person's conversation, since forgetting them would miss the copies."""
        original = self.get(workflow_id)
        own = [each for each in original.cases if Speaker.named(each.get("made_from", {}).get("user")).is_owners_own]
        with self._changing(to) as earlier:
            self._store(to, earlier, StoredCases(original.judge, own))

    def keep_result(
        self, workflow_id: str, run: CaseToRun, result: CaseResult, side: Side, versions: Mapping[Side, str]
    ) -> None:
        """Not for a case that has gone meanwhile, as its user may have been forgotten."""
        key, version = {"workflow_id": workflow_id, "case_id": run.case.id}, versions[side]
        about = {"version": version, "was_live": version == versions["live"], "case_digest": run.digest}
        of_the_past = delete(case_results).filter_by(**key).where(case_results.c.version.not_in(versions.values()))
        with self._database.transaction():
            self._database.take_turns(topic_of_cases(workflow_id))
            if self._database.first(select(cases.c.id).filter_by(workflow_id=workflow_id, id=run.case.id)):
                self._database.change(of_the_past)
                self._database.put(case_results, {**key, **about, "result": result.model_dump(mode="json")})

    def results(self, workflow_id: str, versions: Mapping[Side, str]) -> dict[str, Compared]:
        """By case. A result goes with the version that gave it, so the draft's is the live one's once that is live."""
        listed = self._database.rows(select(cases.c.id, cases.c.digest).filter_by(workflow_id=workflow_id))
        kept: dict[str, list[Any]] = {case.id: [] for case in listed}
        for row in self._database.rows(select(case_results).filter_by(workflow_id=workflow_id)):
            kept.get(row.case_id, []).append(row)
        return {
            case.id: Compared(
                draft=_best(kept[case.id], case.digest, versions["draft"], only_live=False),
                live=_best(kept[case.id], case.digest, versions["live"], only_live=True),
            )
            for case in listed
        }

    def _judge(self, workflow_id: str) -> str:
        row = self._database.first(select(case_files.c.judge).filter_by(workflow_id=workflow_id))
        return str(row.judge) if row else ""

    @contextmanager
    def _changing(self, workflow_id: str) -> Iterator[StoredCases]:
        with self._database.transaction():
            self._workflows.require_undeleted(workflow_id)
            self._database.take_turns(topic_of_cases(workflow_id))
            yield self.get(workflow_id)

    def _store(self, workflow_id: str, earlier: StoredCases, new: StoredCases) -> StoredCases:
        _check_size(new)
        database, own = self._database, {"workflow_id": workflow_id}
        gone = {each["id"] for each in earlier.cases} - {each["id"] for each in new.cases}
        database.change(
            delete(cases).filter_by(**own).where(cases.c.id.in_(gone)),
            delete(case_results).filter_by(**own).where(case_results.c.case_id.in_(gone)),
        )
        database.put(case_files, own | {"judge": new.judge})
        for position, content in enumerate(new.cases):
            if new.judge != earlier.judge or [content] != earlier.cases[position : position + 1]:
                about = {"user_id": content.get("made_from", {}).get("user"), "digest": _digest(content, new.judge)}
                database.put(cases, {**own, **about, "id": content["id"], "position": position, "content": content})
        return new


def _content(case: Case) -> dict[str, Any]:
    if path := next((each for turn in case.each_turn for each in turn.attachments if isinstance(each, str)), None):
        raise InputError(
            f"Case '{case.name}': the server reads no attachment from a path, such as '{path}'. "
            "Give its 'name' and its 'base64'."
        )
    return case.model_dump(mode="json", exclude_defaults=True)


def _identified(contents: Sequence[dict[str, Any]], earlier: StoredCases) -> list[dict[str, Any]]:
    """Each with an id of its own. An edit cannot drop whose conversation a case was made from."""
    sources = {each["id"]: {"made_from": each["made_from"]} for each in earlier.cases if "made_from" in each}
    by_id: dict[str, dict[str, Any]] = {}
    for content in contents:
        given = content.get("id", "")
        case_id = given if given and given not in by_id else secrets.token_hex(6)
        by_id[case_id] = content | sources.get(given, {}) | {"id": case_id}
    return list(by_id.values())


def _check_size(stored: StoredCases) -> None:
    if len(stored.cases) > limits.CASES:
        raise TooLargeError(f"A workflow can have at most {limits.CASES} cases. Delete some.")
    # As they are downloaded, so that `deepnode test` can always read them.
    if len(json.dumps(stored.document, indent=2)) >= limits.CASES_BYTES:
        most = f"{limits.CASES_BYTES // limits.MEGABYTE} MB"
        raise TooLargeError(f"A workflow's cases can take at most {most}. Delete some, or shorten their stubs.")


def _digest(content: Mapping[str, Any], judge: str) -> str:
    is_judged = any("criteria" in turn.get("expect", {}) for turn in content.get("turns", [content]))
    meaning = {key: value for key, value in content.items() if key not in _ONLY_LABELS}
    return digest_of([meaning, judge if is_judged else ""])


def _best(rows: Sequence[Any], case_digest: str, version: str, *, only_live: bool) -> KeptResult | None:
    """That of this version, or else the latest of an earlier one."""
    fitting = [row for row in rows if row.version == version or row.was_live or not only_live]
    best = max(fitting, key=lambda row: (row.version == version, row.result["at"]), default=None)
    if best is None:
        return None
    if best.case_digest != case_digest:
        return KeptResult(**best.result, outdated_by="case")
    return KeptResult(**best.result, outdated_by=None if best.version == version else "workflow")
