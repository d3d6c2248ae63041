"""`deepnode test`."""

import asyncio
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rich.table import Table
from rich.text import Text

from deepnode.cases.criteria import judge_for
from deepnode.cases.format import CaseFile, parse_case_file
from deepnode.cases.junit import junit_xml
from deepnode.cases.plans import Plan, plan_for, with_settings
from deepnode.cases.results import CaseResult
from deepnode.cases.running import Bench, run_case
from deepnode.cli.console import out, printable
from deepnode.cli.inputs import read_attachments
from deepnode.plumbing.content import FileContent
from deepnode.server.archives import unpacking
from deepnode.spec import limits
from deepnode.spec.errors import InputError
from deepnode.spec.stand_ins import StandIns
from deepnode.spec.usage import Usage
from deepnode.storage.node_files import files_of_node
from deepnode.storage.storage import Storage
from deepnode.storage.trial import TrialStorage
from deepnode.workflow.library import drawable
from deepnode.workflow.parsing import parse_document, read_document


def _read_cases(path: Path) -> CaseFile:
    try:
        written = parse_case_file(read_document(path, "case", limits.CASES_BYTES))
        if not written.cases:
            raise InputError("It has no cases. Add one.")
        return written
    except InputError as error:
        raise InputError(f"The case file {path} cannot be used:\n{error}") from None


def _read_setting(given: str) -> tuple[str, Any]:
    name, is_given, value = given.partition("=")
    if not is_given:
        raise InputError(f"--set {given} has no value. Write it like agent.enable_triage=true.")
    return name.strip(), parse_document(value.encode()) if value.startswith(("[", "{")) else value


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _workflow_in(file: Path, storage: Storage) -> Iterator[tuple[Any, Storage | None]]:
    """With where its documents are, if it is an archive. They are never uploaded to the data directory."""
    if file.suffix.lower() != ".zip":
        yield read_document(file), None
        return
    if not (file.is_file() and os.access(file, os.R_OK)):
        raise InputError(f"Cannot read the workflow file {file}. Check its path.")
    with closing(TrialStorage(storage, StandIns({}))) as shelf:
        with unpacking(FileContent(file.stat().st_size, lambda: file.open("rb")), storage.home) as archive:
            document = drawable(parse_document(archive.workflow_file(), expect_json=True))
            for node, path, content in archive.documents():
                files_of_node(shelf, document["id"], node).write(path, content)
        yield document, shelf


def run_cases(
    file: Path, cases: Path, *, real: bool, real_tools: bool, settings: Sequence[str], compare: str, junit: Path | None
) -> bool:
    """Whether every case passed."""
    written, fixed, storage = _read_cases(cases), dict(map(_read_setting, settings)), Storage()
    variants = (
        {f"{compare} {word}": {compare: value} for word, value in (("on", True), ("off", False))}
        if compare
        else {file.stem: {}}
    )

    def read_files(paths: Sequence[str]) -> dict[str, bytes]:
        return read_attachments([cases.parent / path for path in paths])

    def plans_for(document: dict[str, Any]) -> list[Plan]:
        judge = partial(judge_for, document, written.judge, storage)
        return [
            plan_for(document, case, judge=judge, read_files=read_files, ignores_scripts=real) for case in written.cases
        ]

    suites: dict[str, list[CaseResult]] = {}
    with _workflow_in(file, storage) as (document, documents), asyncio.Runner() as loop:
        # Every mistake shows before the first model call is paid for.
        plans = {title: plans_for(with_settings(document, fixed | changes)) for title, changes in variants.items()}
        if junit:
            _write(junit, junit_xml({}))
        bench = Bench(storage, file.absolute().parent, documents, sends_actions=real_tools)
        for title, listed in plans.items():
            suites[title] = [loop.run(run_case(plan, bench)) for plan in listed]
            _print_results(title, suites[title])
    _print_totals(suites)
    if junit:
        _write(junit, junit_xml(suites))
    return not any(result.faults for results in suites.values() for result in results)


def _print_results(title: str, results: Sequence[CaseResult]) -> None:
    table = Table("Case", "Result", "Calls", "Tokens", "Cost", title=Text(title), title_justify="left", box=None)
    for result in results:
        usage = result.whole_usage
        verdict = Text("FAIL", "bold red") if result.faults else Text("pass", "green")
        verdict.append(f" ({result.passes} of {result.repeats})" if result.repeats > 1 else "")
        tokens = "unknown" if usage.unreported_calls else f"{usage.total_tokens:,}"
        table.add_row(Text(printable(result.name)), verdict, str(usage.llm_calls), tokens, usage.describe_cost())
    out.print(table)
    for result in results:
        for fault in result.faults:
            out.print(Text(printable(f"  {result.name}: {fault}"), "red"), soft_wrap=True)
        for note in result.notes:
            out.print(Text(printable(f"  {result.name}: {note}"), "yellow"), soft_wrap=True)
    out.print()


def _print_totals(suites: Mapping[str, Sequence[CaseResult]]) -> None:
    for title, results in suites.items():
        passed, usage = sum(not result.faults for result in results), Usage.sum(result.usage for result in results)
        judging = Usage.sum(result.judge_usage for result in results)
        out.print(printable(f"{title}: {passed} of {len(results)} passed · {usage.describe()}"), soft_wrap=True)
        if judging.by_model:
            out.print(f"  and for judging: {judging.describe()}", soft_wrap=True)
