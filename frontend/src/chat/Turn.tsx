import { useEffect, useMemo, useState } from "react";
import { useNodeTypes } from "../api/queries";
import { hasEnded, isActive, type Run } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { SaveAsTest } from "../cases/SaveAsTest";
import { nodeById, titleOf } from "../editor/graph";
import { IDLE, useEditor, useWorkflow } from "../editor/store";
import { href } from "../route";
import { IconButton } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Confirm } from "../ui/Dialog";
import { Fold } from "../ui/Fold";
import { counted, formatCalls, formatCost, formatTokens } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Answer } from "./Answer";
import { DecisionsContext } from "./ApprovalCard";
import { alreadyRan, Asked, editOf } from "./Asked";
import { isOwnUser } from "./customers";
import { useDraft } from "./drafts";
import { Occasion } from "./Occasion";
import { HeldNote } from "./PersonsPart";
import { GivenRating, RatingButtons, RatingComment } from "./Rating";
import { Remark } from "./Remark";
import { OutputFiles } from "./RunFiles";
import { Tasks } from "./Tasks";
import { buildTimeline, sumTallies, type Work } from "./timeline";
import { Waiting } from "./Waiting";
import { WorkerNotice } from "./WorkerNotice";
import { WorkView } from "./WorkView";

/** The answer, and the warnings that the remark gives, are shown once: below the work. */
function withoutOutcome(work: Work, run: Run): Work {
  const last = work.items.findLast((item) => item.kind !== "notice");
  const isAnswer = run.status === "completed" && last?.kind === "text" && run.output.includes(last.text.trim());
  const items = work.items.filter((item) =>
    item.kind === "notice" ? !run.view.remark.includes(item.text) : !(isAnswer && item === last),
  );
  return { ...work, items };
}

interface Props {
  run: Run;
  earlier: Run[];
  lightsCanvas: boolean;
  onStop: () => void;
  /** A later run has answered this message again. */
  isReplaced: boolean;
  onResend?: (text: string) => Promise<void>;
}

export function Turn({ run, earlier, lightsCanvas, onStop, isReplaced, onResend }: Props) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const events = useRunEvents(run.run_id, run.status, run.updated_at);
  const timeline = useMemo(() => buildTimeline(events), [events]);
  const isRunning = run.status === "running" && !run.retry_at;
  const usage = isRunning ? sumTallies(timeline.usage.values()) : run.usage;
  const isScripted = timeline.calls.some((call) => call.kind === "model" && call.name === "scripted");
  const step = [...timeline.works.values()].flatMap((work) => work.plan).find((todo) => todo.status === "in_progress");
  const toolCalls = timeline.calls.filter((call) => call.args && !call.work && call.name !== "ask_user");
  const toolsRun = [...new Set(toolCalls.map((call) => call.name))];
  const [isAsking, setIsAsking] = useState(false);
  const resend = () => void onResend?.(run.text).catch(() => undefined);
  const askAgain = () => (toolsRun.length ? setIsAsking(true) : resend());
  const isBeingEdited = !!useDraft(editOf(run));
  const canAskAgain = !!onResend && !isBeingEdited;
  const mayRate = isOwnUser(run.user);
  const nameOf = (id: string) => titleOf(nodeById(workflow, id), types) || id;

  useEffect(() => {
    if (!lightsCanvas) return;
    const open = isRunning ? timeline.calls.filter((call) => call.end === undefined) : [];
    const busy = open.map((call) => (call.kind === "model" ? `${call.node}/llm` : `${call.node}/tool/${call.name}`));
    useEditor.setState({ activity: { nodes: timeline.nodes, busy } });
    return () => useEditor.setState({ activity: IDLE });
  }, [lightsCanvas, isRunning, timeline]);

  const turn = (
    <DecisionsContext value={run.decisions}>
      <article className="space-y-3">
        {run.origin === "message" ? (
          <Asked run={run} toolsRun={toolsRun} onResend={onResend} />
        ) : (
          <Occasion run={run} />
        )}
        {[...timeline.works].map(([node, work]) => (
          <div key={node} className="space-y-2">
            {timeline.works.size > 1 && <h3 className="heading">{nameOf(node)}</h3>}
            <WorkView work={withoutOutcome(work, run)} status={run.status} />
          </div>
        ))}
        <Waiting run={run} nameOf={nameOf} />
        {run.view.answer && <Answer run={run} earlier={earlier} />}
        <Remark run={run} onRetry={canAskAgain ? askAgain : undefined} />
        <HeldNote run={run} />
        <OutputFiles run={run} />
        <Tasks run={run} />
        {isActive(run.status) && <WorkerNotice />}
        {isRunning && step && <p className="truncate text-xs font-medium text-accent">Now: {step.content}</p>}
        <div className="flex flex-wrap items-center justify-between gap-2 text-xs text-muted tabular-nums">
          <span className="flex items-center gap-2">
            {isActive(run.status) && !run.retry_at && <Icon name="spinner" className="text-accent" />}
            {run.status === "queued" && "Queued"}
            {run.retry_at && !usage.llm_calls && "Postponed"}
            {isRunning && !usage.llm_calls && "Working"}
            {usage.llm_calls + usage.interrupted_calls > 0 &&
              (isScripted
                ? `${counted(usage.llm_calls, "scripted call")} · free`
                : `${formatTokens(usage)} · ${formatCalls(usage)} · ${formatCost(usage)}`)}
          </span>
          <div className="-my-2 -ml-2 flex h-8 items-center">
            {run.view.answer && (
              <>
                {mayRate && <RatingButtons run={run} />}
                <CopyButton label="Copy the answer" text={() => run.view.answer} />
                {canAskAgain && run.ending === "answered" && (
                  <IconButton icon="redo" label="Regenerate" onClick={askAgain} />
                )}
              </>
            )}
            <SaveAsTest run={run} isCompact />
            {!hasEnded(run.status) && !isRunning && (
              <button className="px-2 py-1.5 hover:text-ink hover:underline" onClick={onStop}>
                Cancel run
              </button>
            )}
            <a
              className="py-1.5 pl-2 hover:text-ink hover:underline"
              href={href({ workflow: run.workflow_id, view: "runs", run: run.run_id })}
            >
              Details
            </a>
          </div>
        </div>
        {mayRate ? <RatingComment run={run} /> : <GivenRating run={run} />}
        {isAsking && (
          <Confirm
            title="Ask again?"
            description={alreadyRan(toolsRun)}
            action="Ask again"
            look="primary"
            onConfirm={resend}
            onClose={() => setIsAsking(false)}
          />
        )}
      </article>
    </DecisionsContext>
  );
  const ran = toolsRun.length ? `, which ran ${toolsRun.join(", ")}` : "";
  return isReplaced ? (
    <Fold
      summary={`An earlier attempt${ran}`}
      className="rounded-lg border border-dashed"
      summaryClassName="px-2.5 py-1.5 text-muted wrap-anywhere"
    >
      <div className="p-2.5">{turn}</div>
    </Fold>
  ) : (
    turn
  );
}
