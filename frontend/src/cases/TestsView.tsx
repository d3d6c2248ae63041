import { useState } from "react";
import { href, navigate } from "../route";
import { BackToList } from "../ui/BackToList";
import { Button, IconButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { formatDollars, sentence } from "../ui/format";
import { CaseDetail } from "./CaseDetail";
import { CaseDialog, useCaseEdit } from "./CaseDialog";
import { standingOf, tallyOf, type Case, type Results, type Side } from "./cases";
import { Progress } from "./Progress";
import { StandingBadge } from "./StandingBadge";
import { SuiteMenu, useAddFromFile } from "./SuiteMenu";
import { useSuite } from "./useSuite";

/** What a version's own calls cost, once every case has a current result with a known price. */
function dollarsOf(results: Results, side: Side): string {
  const all = Object.values(results.cases).map((each) => each[side]);
  if (all.some((result) => !result || result.outdated_by || result.usage.unpriced_calls)) return "";
  return formatDollars(all.reduce((sum, result) => sum + (result?.usage.cost_usd ?? 0), 0));
}

export function TestsView({ workflow, selected }: { workflow: string; selected?: string }) {
  const suite = useSuite();
  const [unsaved] = useCaseEdit(workflow);
  const [opened, setOpened] = useState<Case | undefined>(unsaved?.opened);
  const addFromFile = useAddFromFile(workflow);
  const { file, results, run } = suite;
  const shown = file?.cases.find((each) => each.id === selected) ?? file?.cases[0];
  const sides: Side[] = !results ? [] : results.has_draft ? ["draft", "live"] : ["draft"];
  const nameOf = (side: Side) => (results?.has_draft ? side : undefined);

  return (
    <main className="flex min-h-0 flex-1">
      {!file && suite.error && <Empty icon="warning" title="The tests cannot be loaded" text={suite.error.message} />}
      {file && !shown && (
        <Empty
          icon="plan"
          title="No tests yet"
          text="A test replays a conversation and checks the answer. It sends no action, and changes nothing real. Press “Save as test” on any conversation, or write one."
        >
          <div className="flex gap-2">
            <Button look="primary" icon="add" onClick={() => setOpened({ name: "" })}>
              New test
            </Button>
            <Button icon="upload" onClick={addFromFile}>
              From a case file
            </Button>
          </div>
        </Empty>
      )}
      {file && shown && (
        <>
          <section
            aria-label="Tests"
            className={`flex w-full shrink-0 flex-col border-r bg-panel md:w-80 ${selected ? "max-md:hidden" : ""}`}
          >
            <div className="space-y-2.5 border-b p-3">
              <div className="flex gap-1">
                <Button
                  look="primary"
                  icon="play"
                  className="mr-1 flex-1"
                  disabled={suite.isBusy}
                  onClick={() => suite.start.mutate({})}
                >
                  Run all
                </Button>
                <IconButton icon="add" label="New test" onClick={() => setOpened({ name: "" })} />
                <SuiteMenu workflow={workflow} file={file} />
              </div>
              {results &&
                sides.map((side) => (
                  <p key={side} className="flex justify-between gap-2 text-sm tabular-nums">
                    <span>
                      {results.has_draft && <b className="font-semibold">{sentence(side)}: </b>}
                      {tallyOf(results, side).text}
                    </span>
                    <span className="text-muted">{dollarsOf(results, side)}</span>
                  </p>
                ))}
              <Progress suite={suite} />
            </div>
            <div className="space-y-0.5 overflow-y-auto p-2">
              {file.cases.map(({ id = "", name }) => (
                <a
                  key={id}
                  href={href({ workflow, view: "tests", run: id })}
                  aria-current={id === shown.id || undefined}
                  className="block space-y-1.5 rounded-lg p-2.5 hover:bg-sunken md:aria-[current]:bg-sunken"
                >
                  <span className="block truncate text-sm font-medium">{name}</span>
                  <span className="flex h-5.5 gap-1.5">
                    {sides.map((side) => (
                      <StandingBadge
                        key={side}
                        side={nameOf(side)}
                        standing={run?.at_work[side] === id ? "running" : standingOf(results?.cases[id]?.[side])}
                      />
                    ))}
                  </span>
                </a>
              ))}
            </div>
          </section>
          <div
            role="region"
            aria-label="Test"
            tabIndex={0}
            className={`relative min-w-0 flex-1 overflow-y-auto ${selected ? "" : "max-md:hidden"}`}
          >
            <BackToList href={href({ workflow, view: "tests" })}>All tests</BackToList>
            <div className="space-y-2 px-4 pt-3 empty:hidden md:hidden">{selected && <Progress suite={suite} />}</div>
            <CaseDetail
              key={shown.id}
              workflow={workflow}
              shown={shown}
              suite={suite}
              onEdit={() => setOpened(shown)}
            />
          </div>
        </>
      )}
      {opened && (
        <CaseDialog
          workflow={workflow}
          given={opened}
          title={opened.id ? "Edit the test" : "New test"}
          onSaved={(id) => navigate({ workflow, view: "tests", run: id })}
          onClose={() => setOpened(undefined)}
        />
      )}
    </main>
  );
}
