import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, data } from "../api/client";
import { hasEnded, type Run, type RunSummary } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { href } from "../route";
import { StatusBadge } from "../runs/StatusBadge";
import { useStop } from "../runs/useStop";
import { Button } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { formatCost, formatTokens } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { DecisionsContext } from "./ApprovalCard";
import { OutputFiles } from "./RunFiles";
import { buildTimeline } from "./timeline";
import { Waiting } from "./Waiting";
import { WorkView } from "./WorkView";

/** The background tasks that a run has started. */
export const Tasks = ({ run }: { run: Run }) => run.tasks.map((task) => <Task key={task.run_id} task={task} />);

function Task({ task }: { task: RunSummary }) {
  const { run_id: id, status, updated_at, usage } = task;
  const { data: run } = useQuery({
    queryKey: ["runs", id, status, updated_at],
    queryFn: () => data(api.GET("/api/v1/runs/{id}", { params: { path: { id } } })),
    refetchInterval: hasEnded(status) ? false : 2000,
  });
  const stop = useStop();
  return (
    <section aria-label={`Background task of ${task.subagent}`} className="space-y-2 rounded-xl border p-3 text-sm">
      <div className="flex min-h-8 items-center gap-2">
        <Icon name="subagent" className="text-accent" />
        <h3 className="min-w-0 flex-1 truncate font-medium">{task.subagent}</h3>
        <StatusBadge run={task} />
        {!hasEnded(status) && (
          <Button icon="stop" aria-label="Stop this task" busy={stop.isPending} onClick={() => stop.mutate(id)}>
            Stop
          </Button>
        )}
      </div>
      <p className="line-clamp-2 wrap-anywhere text-muted">In the background: {task.text}</p>
      {status === "running" && <CurrentStep task={task} />}
      {run && (
        <DecisionsContext value={run.decisions}>
          <Fold summary="Its work" summaryClassName="w-fit! text-xs font-medium text-muted">
            <Work task={task} />
          </Fold>
          <Waiting run={run} nameOf={String} />
          {run.view.remark && <Note tone="warn">{run.view.remark}</Note>}
          {status === "stopped" && <OutputFiles run={run} />}
        </DecisionsContext>
      )}
      <p className="flex justify-between gap-2 text-xs text-muted tabular-nums">
        <span>{usage.llm_calls > 0 && `${formatTokens(usage)} · ${formatCost(usage)}`}</span>
        <a
          className="hover:text-ink hover:underline"
          href={href({ workflow: task.workflow_id, view: "runs", run: id })}
        >
          Details
        </a>
      </p>
    </section>
  );
}

function useTimeline({ run_id, status, updated_at }: RunSummary) {
  const events = useRunEvents(run_id, status, updated_at, true);
  return useMemo(() => buildTimeline(events), [events]);
}

function CurrentStep({ task }: { task: RunSummary }) {
  const { calls, works } = useTimeline(task);
  const todo = [...works.values()].flatMap((work) => work.plan).find((each) => each.status === "in_progress");
  const tool = calls.findLast((call) => call.kind !== "model" && call.end === undefined);
  return <p className="truncate text-xs font-medium text-accent">Now: {todo?.content ?? tool?.name ?? "thinking"}</p>;
}

function Work({ task }: { task: RunSummary }) {
  return [...useTimeline(task).works].map(([node, work]) => (
    <div key={node} className="mt-2 space-y-2">
      <WorkView work={work} status={task.status} />
    </div>
  ));
}
