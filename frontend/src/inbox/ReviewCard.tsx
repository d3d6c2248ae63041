import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import type { Run } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { Actions, mayHaveEffect } from "../chat/Actions";
import { Arguments } from "../chat/Arguments";
import { StatusBadge } from "../runs/StatusBadge";
import { Button } from "../ui/Button";
import { useSettledCards } from "../ui/useSettledCards";

function headlineOf({ cause, actions, ending }: Run): string {
  if (ending === "answered" || ending === "cut_short" || ending === "silent") {
    return "An action may or may not have taken effect. Please check it.";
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

/** A run that ended half done or in doubt, or a request that was withdrawn. It stays until the owner dismisses it. */
export function ReviewCard({ run }: { run: Run }) {
  const isSettled = useSettledCards();
  const dismiss = useMutation({
    mutationFn: () => api.DELETE("/api/v1/runs/{id}/review", { params: { path: { id: run.run_id } } }),
    onSettled: () => refresh("runs"),
  });
  return (
    <div role="group" aria-label="Run to review" className="space-y-2 rounded-xl border p-3 text-sm shadow-sm">
      <div className="flex items-start gap-2">
        <p className="flex-1 font-medium">{headlineOf(run)}</p>
        <StatusBadge run={run} />
      </div>
      {run.cause === "withdrawn" ? (
        <WithdrawnCalls run={run} />
      ) : (
        <p className="line-clamp-3 wrap-anywhere text-muted">{run.error ?? run.output}</p>
      )}
      {run.actions.length > 0 && <Actions label="Actions" actions={run.actions} />}
      <Button icon="check" busy={dismiss.isPending} disabled={!isSettled} onClick={() => dismiss.mutate()}>
        Dismiss
      </Button>
    </div>
  );
}
