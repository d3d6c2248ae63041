import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import type { Run } from "../api/types";
import { Actions, mayHaveEffect } from "../chat/Actions";
import { StatusBadge } from "../runs/StatusBadge";
import { Button } from "../ui/Button";

function headlineOf({ cause, actions }: Run): string {
  if (cause !== "withdrawn") return "It ended after an action, without an answer.";
  return `The user withdrew the request ${actions.some(mayHaveEffect) ? "after" : "before"} an action was taken.`;
}

/** A run that ended half done, or a request that was withdrawn. It stays until the owner dismisses it. */
export function ReviewCard({ run }: { run: Run }) {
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
      {run.cause !== "withdrawn" && <p className="line-clamp-3 wrap-anywhere text-muted">{run.error ?? run.output}</p>}
      {run.actions.length > 0 && <Actions label="Actions" actions={run.actions} />}
      <Button icon="check" busy={dismiss.isPending} onClick={() => dismiss.mutate()}>
        Dismiss
      </Button>
    </div>
  );
}
