import { useWorkflow } from "../editor/store";
import { href } from "../route";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";
import { standingOf, tallyOf } from "./cases";
import { Progress } from "./Progress";
import { useSuite } from "./useSuite";

const MOST_NAMED = 5;

/** Says how the draft did in the tests, and offers to run those without a current result. It blocks nothing. */
export function TestsBeforeRelease({ onLeave }: { onLeave: () => void }) {
  const workflow = useWorkflow().id;
  const suite = useSuite();
  const { file, results } = suite;
  if (!file?.cases.length || !results) return null;

  const { failed, open, text } = tallyOf(results, "draft");
  const standing = (id = "", side: "draft" | "live" = "draft") => standingOf(results.cases[id]?.[side]);
  const toRun = file.cases.flatMap(({ id = "" }) => (["outdated", "not run"].includes(standing(id)) ? id : []));
  const failures = file.cases.filter(({ id }) => standing(id) === "failed");
  return (
    <section aria-label="Tests" className="space-y-2">
      <h3 className="heading">Tests</h3>
      <div className="flex items-start gap-2">
        <div className="min-w-0 flex-1">
          <Note tone={failed ? "bad" : open ? "plain" : "good"}>
            With this draft: {text}.
            {failures.slice(0, MOST_NAMED).map(({ id, name }) => (
              <a
                key={id}
                className="block underline"
                href={href({ workflow, view: "tests", run: id })}
                onClick={onLeave}
              >
                {name}
                {standing(id, "live") === "passed" && " (the live version passes it)"}
              </a>
            ))}
          </Note>
        </div>
        {open > 0 && (
          <Button
            icon="play"
            className="mt-0.5"
            disabled={suite.isBusy}
            onClick={() => suite.start.mutate({ cases: toRun, live: false })}
          >
            Run the tests first
          </Button>
        )}
      </div>
      <Progress suite={suite} />
    </section>
  );
}
