import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { useIsStaff } from "../api/signedIn";
import type { Run } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { Actions, mayHaveEffect } from "../chat/Actions";
import { Arguments } from "../chat/Arguments";
import { GivenRating } from "../chat/Rating";
import { StatusBadge } from "../runs/StatusBadge";
import { Button } from "../ui/Button";
import { useSettledCards } from "../ui/useSettledCards";

function headlineOf({ cause, actions, ending, kind, needs_review, status }: Run): string {
  if (!needs_review) return "An answer got a bad rating.";
  if (ending === "answered" || ending === "cut_short" || ending === "silent") {
    return "An action may or may not have taken effect. Please check it.";
  }
  if (ending === "limit" && status === "completed") return "It reached a limit, so its work may be unfinished.";
  if (cause !== "withdrawn" && (kind === "webhook" || kind === "schedule") && !actions.some(mayHaveEffect)) {
    return `This ${kind === "webhook" ? "delivery" : "scheduled run"} could not be finished. It took no action.`;
  }
  if (cause !== "withdrawn") return "It ended after an action, without an answer.";
  return `The user withdrew the request ${actions.some(mayHaveEffect) ? "after" : "before"} an action was taken.`;
}

function WithdrawnCalls({ run }: { run: Run }) {
  const calls = useRunEvents(run.run_id, run.status, run.updated_at)
    .flatMap((event) => (event.type === "approval" ? [event.approval] : []))
    .filter(({ id }) => !run.decisions.some((decision) => decision.approval_id === id));
  return [...new Map(calls.map((call) => [call.id, call])).values()].map(({ id, tool, args }) => (
    <div key={id} className="space-y-1">
      <p className="wrap-anywhere">
        Not run: <code className="text-xs font-semibold">{tool}</code>
      </p>
      <Arguments args={args} />
    </div>
  ));
}

/** A run that failed unwatched or ended half done or in doubt, a request that was withdrawn, or a bad rating. */
export function ReviewCard({ run }: { run: Run }) {
  const isStaff = useIsStaff();
  const isSettled = useSettledCards();
  const dismiss = useMutation({
    mutationFn: () => api.DELETE("/api/v1/runs/{id}/review", { params: { path: { id: run.run_id } } }),
    onSettled: () => refresh("runs"),
  });
  const again = useMutation({
    mutationFn: (which: "this" | "all") =>
      which === "all"
        ? api.POST("/api/v1/workflows/{id}/failed-runs/again", { params: { path: { id: run.workflow_id } } })
        : api.POST("/api/v1/runs/{id}/again", { params: { path: { id: run.run_id } } }),
    onSettled: () => refresh("runs"),
  });
  const isOff = !isSettled || again.isPending || dismiss.isPending;
  return (
    <div role="group" aria-label="Run to review" className="space-y-2 rounded-xl border p-3 text-sm shadow-sm">
      <div className="flex items-start gap-2">
        <p className="flex-1 font-medium">{headlineOf(run)}</p>
        {run.needs_review && <StatusBadge run={run} />}
      </div>
      <p className="line-clamp-2 border-l-2 pl-2.5 wrap-anywhere">{run.text.slice(0, 500) || "Attachment"}</p>
      {run.cause === "withdrawn" ? (
        <WithdrawnCalls run={run} />
      ) : (
        <p className="line-clamp-3 wrap-anywhere text-muted">{run.error ?? run.output}</p>
      )}
      <GivenRating run={run} />
      {run.actions.length > 0 && <Actions label="Actions" actions={run.actions} />}
      <div className="flex flex-wrap gap-2">
        {run.can_run_again && !isStaff && (
          <>
            <Button disabled={isOff} onClick={() => again.mutate("this")}>
              Run again
            </Button>
            <Button
              disabled={isOff}
              title="Each failed run of this workflow that is in the Inbox and took no action"
              onClick={() => again.mutate("all")}
            >
              Run all again
            </Button>
          </>
        )}
        <Button icon="check" busy={dismiss.isPending} disabled={isOff} onClick={() => dismiss.mutate()}>
          Dismiss
        </Button>
      </div>
    </div>
  );
}
