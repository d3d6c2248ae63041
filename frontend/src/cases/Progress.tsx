import { Button } from "../ui/Button";
import { formatCost, formatTokens } from "../ui/format";
import { Note } from "../ui/Note";
import { isUnderWay } from "./cases";
import type { Suite } from "./useSuite";

const ENDINGS = {
  finished: "The last run",
  stopped: "The last run was stopped. It",
  interrupted: "The last run was interrupted. It",
};

/** How far the tests have come and what they have cost, or why they did not start. */
export function Progress({ suite: { run, start, stop, error } }: { suite: Suite }) {
  const trouble = start.error ?? error;
  const spent = run && `${formatTokens(run.usage)} · ${formatCost(run.usage)}`;
  return (
    <>
      {trouble && (
        <Note tone="bad">
          {start.error && "The tests did not start. "}
          {trouble.message}
        </Note>
      )}
      {run && isUnderWay(run) && (
        <div className="flex items-center gap-3">
          <div className="min-w-0 flex-1 space-y-1.5">
            <div
              role="progressbar"
              aria-label="Tests run"
              aria-valuenow={run.done}
              aria-valuemax={run.total}
              className="h-1.5 overflow-hidden rounded-full bg-line"
            >
              <div
                className="h-full min-w-2 bg-brand transition-[width]"
                style={{ width: `${(100 * run.done) / run.total}%` }}
              />
            </div>
            <p className="text-xs text-muted tabular-nums">
              {run.done} of {run.total} · {spent}
            </p>
          </div>
          <Button icon="stop" busy={stop.isPending || run.status === "stopping"} onClick={() => stop.mutate()}>
            Stop
          </Button>
        </div>
      )}
      {run && run.status !== "running" && run.status !== "stopping" && (
        <p className="text-xs text-muted tabular-nums">
          {ENDINGS[run.status]} used {spent}
        </p>
      )}
    </>
  );
}
