import { useMemo } from "react";
import type { Run } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { Arguments } from "../chat/Arguments";
import { AnsweredCard } from "../chat/QuestionCard";
import { buildTimeline, type Call } from "../chat/timeline";
import { Outcome } from "../chat/WorkView";
import { Fold } from "../ui/Fold";
import { Readable } from "../ui/Readable";
import { readJson } from "../ui/readJson";

/** They concern the agent's own work, or are shown in another form. */
const UNSHOWN = ["write_todos", "reflect", "ask_user", "hand_over"];
/** An event holds only the start of a result. */
const KEPT_CHARACTERS = 2000;
const VERDICTS = { approve: "Approved", edit: "Changed and approved", reject: "Rejected", answer: "Answered" };

/** What the agent did on its way: its questions, its tool calls with their results, and who decided on them. */
export function Steps({ run, showsResults }: { run: Run; showsResults: boolean }) {
  const events = useRunEvents(run.run_id, run.status, run.updated_at, true);
  const { calls } = useMemo(() => buildTimeline(events), [events]);
  const asked = events.flatMap((event) => (event.type === "question" ? [event.question] : []));
  const approvals = events.flatMap((event) => (event.type === "approval" ? [event.approval] : []));
  const isWaiting = (call: Call) => call.end === undefined && run.status === "waiting";
  const shown = calls.filter((call) => call.kind === "tool" && !UNSHOWN.includes(call.name) && !isWaiting(call));
  return (
    <div className="w-full space-y-2 empty:hidden">
      {shown.map((call) => (
        <ToolCall key={call.id} run={run} call={call} startsOpen={showsResults} />
      ))}
      {run.decisions.map((decision) => {
        const question = asked.find(({ id }) => id === decision.approval_id);
        const tool = approvals.find(({ id }) => id === decision.approval_id)?.tool;
        return question ? (
          <AnsweredCard key={decision.approval_id} question={question} decision={decision} />
        ) : (
          <p key={decision.approval_id} className="text-right text-xs wrap-anywhere text-muted">
            {VERDICTS[decision.decision]} by {decision.by}: <code>{tool}</code>
          </p>
        );
      })}
    </div>
  );
}

function ToolCall({ run, call, startsOpen }: { run: Run; call: Call; startsOpen: boolean }) {
  const summary = (
    <>
      <Outcome call={call} status={run.status} />
      <code className="truncate text-xs font-medium">{call.name}</code>
    </>
  );
  return (
    <div role="group" aria-label={`Call of ${call.name}`} className="rounded-xl border bg-panel">
      <Fold summary={summary} startsOpen={startsOpen} summaryClassName="min-h-9 px-3">
        <div className="space-y-2 px-3 pb-3 text-sm">
          {call.args && <Arguments args={call.args} />}
          {call.result !== undefined && <Result text={call.result} />}
        </div>
      </Fold>
    </div>
  );
}

/** An API's answer has its status on a line above the JSON. */
function Result({ text }: { text: string }) {
  const [, status, body = text] = /^(HTTP \d+.*)\n\n([^]*)$/.exec(text) ?? [];
  const notes = ["Result", status, text.length >= KEPT_CHARACTERS && "only its start"];
  return (
    <div>
      <p className="mb-0.5 text-xs text-muted">{notes.filter(Boolean).join(" · ")}</p>
      <div tabIndex={0} className="max-h-56 overflow-y-auto rounded-lg bg-sunken p-2.5">
        <Readable value={readJson(body) ?? body} />
      </div>
    </div>
  );
}
