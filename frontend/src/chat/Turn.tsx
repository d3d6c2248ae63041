import { useEffect, useMemo } from "react";
import { useNodeTypes } from "../api/queries";
import { hasEnded, isActive, type Run } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { nodeById, sourcesOf, titleOf } from "../editor/graph";
import { IDLE, showSettings, useEditor, useWorkflow } from "../editor/store";
import { href } from "../route";
import { Button } from "../ui/Button";
import { counted, formatCost, formatTokens } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Markdown } from "../ui/Markdown";
import { Note } from "../ui/Note";
import { ApprovalCard } from "./ApprovalCard";
import { Attachments, OutputFiles } from "./RunFiles";
import { buildTimeline, sumTallies, type Work } from "./timeline";
import { WorkerNotice } from "./WorkerNotice";
import { WorkView } from "./WorkView";

/** The answer is shown once, as the run's output. */
function withoutAnswer(work: Work, run: Run): Work {
  const last = work.items.findLast((item) => item.kind !== "notice");
  const isAnswer = run.status === "completed" && last?.kind === "text" && run.output.includes(last.text.trim());
  return isAnswer ? { ...work, items: work.items.filter((item) => item !== last) } : work;
}

interface Props {
  run: Run;
  lightsCanvas: boolean;
  onStop: () => void;
  onRetry?: () => void;
}

export function Turn({ run, lightsCanvas, onStop, onRetry }: Props) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const events = useRunEvents(run.run_id, run.status, run.updated_at);
  const timeline = useMemo(() => buildTimeline(events), [events]);
  const isRunning = run.status === "running";
  const usage = isRunning ? sumTallies(timeline.usage.values()) : run.usage;
  const isScripted = timeline.calls.some((call) => call.kind === "model" && call.name === "scripted");
  const step = [...timeline.works.values()].flatMap((work) => work.plan).find((todo) => todo.status === "in_progress");
  const [model] = Object.entries(run.nodes).flatMap(([id, node]) =>
    node.status === "failed" ? sourcesOf(workflow, id, "llm") : [],
  );
  const nameOf = (id: string) => titleOf(nodeById(workflow, id), types) || id;

  useEffect(() => {
    if (!lightsCanvas) return;
    const open = isRunning ? timeline.calls.filter((call) => call.end === undefined) : [];
    const busy = open.map((call) => (call.kind === "model" ? `${call.node}/llm` : `${call.node}/tool/${call.name}`));
    useEditor.setState({ activity: { nodes: timeline.nodes, busy } });
    return () => useEditor.setState({ activity: IDLE });
  }, [lightsCanvas, isRunning, timeline]);

  return (
    <article className="space-y-3">
      <div className="ml-10 flex flex-col items-end gap-1.5">
        {run.text && (
          <p className="rounded-2xl rounded-br-md bg-brand px-3.5 py-2 wrap-anywhere whitespace-pre-wrap text-white">
            {run.text.length > 4000 ? `${run.text.slice(0, 4000)}…` : run.text}
          </p>
        )}
        <Attachments run={run} />
      </div>
      {[...timeline.works].map(([node, work]) => (
        <div key={node} className="space-y-2">
          {timeline.works.size > 1 && <h3 className="heading">{nameOf(node)}</h3>}
          <WorkView work={withoutAnswer(work, run)} status={run.status} />
        </div>
      ))}
      {run.approvals.map((approval) => (
        <ApprovalCard
          key={approval.id}
          runId={run.run_id}
          approval={approval}
          asker={approval.agent === approval.node ? nameOf(approval.node) : approval.agent}
        />
      ))}
      {run.status === "completed" && <Markdown text={run.output} />}
      {run.status === "stopped" && <Note tone="warn">{run.output}</Note>}
      {run.status === "failed" && <Note tone="bad">{run.error}</Note>}
      {run.status === "failed" && onRetry && (
        <div className="flex gap-2">
          <Button icon="redo" onClick={onRetry}>
            Try again
          </Button>
          {model && (
            <Button icon="settings" onClick={() => showSettings(model.id)}>
              Model settings
            </Button>
          )}
        </div>
      )}
      <OutputFiles run={run} />
      {isActive(run.status) && <WorkerNotice />}
      {isRunning && step && <p className="truncate text-xs font-medium text-accent">Now: {step.content}</p>}
      <div className="flex items-center gap-2 text-xs text-muted tabular-nums">
        {isActive(run.status) && <Icon name="spinner" className="text-accent" />}
        <span className="flex-1">
          {run.status === "queued" && "Queued"}
          {isRunning && !usage.llm_calls && "Working"}
          {usage.llm_calls + usage.interrupted_calls > 0 &&
            (isScripted
              ? `${counted(usage.llm_calls, "scripted call")} · free`
              : `${formatTokens(usage)} · ${counted(usage.llm_calls, "call")} · ${formatCost(usage)}`)}
        </span>
        {!hasEnded(run.status) && !isRunning && (
          <button className="hover:text-ink hover:underline" onClick={onStop}>
            Cancel run
          </button>
        )}
        <a
          className="hover:text-ink hover:underline"
          href={href({ workflow: run.workflow_id, view: "runs", run: run.run_id })}
        >
          Details
        </a>
      </div>
    </article>
  );
}
