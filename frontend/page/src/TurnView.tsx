import { Fragment } from "react";
import { Answer, Markdown } from "./Answer";
import { useLiveText } from "./hooks";
import { ask, type Said, type Turn } from "./server";

interface Props {
  turn: Turn;
  isBehindOwner: boolean;
  isActing: boolean;
  refresh: () => void;
  act: (action: () => Promise<unknown>) => void;
}

function stateOf({ status, waits_for_owner }: Turn, isBehindOwner: boolean): string {
  if (waits_for_owner)
    return "This needs an approval from the owner. The answer will appear here, also if you come back later.";
  if (status === "queued" && isBehindOwner) return "I will read this once the owner has decided.";
  return status === "queued" || status === "running" ? "Working on it…" : "";
}

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const Sent = ({ text, attachments }: Said) => (
  <>
    {text && <p className="sent">{text}</p>}
    {attachments.length > 0 && <p className="attached">Attached: {attachments.join(", ")}</p>}
  </>
);

export function TurnView({ turn, isBehindOwner, isActing, refresh, act }: Props) {
  const live = useLiveText(turn, refresh);
  const state = !live && stateOf(turn, isBehindOwner);
  const choice = (label: string, json: object) => (
    <button key={label} disabled={isActing} onClick={() => act(() => ask(`runs/${turn.id}/decisions`, { json }))}>
      {label}
    </button>
  );
  return (
    <article>
      {turn.came_at && <p className="state">{TIME.format(turn.came_at * 1000)}</p>}
      <Sent {...turn} />
      {turn.meanwhile.map((said, index) => (
        <Fragment key={index}>
          {said.question && (
            <div className="answer">
              <Markdown text={said.question} />
            </div>
          )}
          <Sent {...said} />
        </Fragment>
      ))}
      {(turn.answer || live) && <Answer turn={turn} text={turn.answer || live} act={act} />}
      {turn.questions.map(({ id, question, options }) => (
        <div key={id} className="card" role="group" aria-label="Question">
          <div className="answer">
            <Markdown text={question} />
          </div>
          {options.map((text) => choice(text, { id, decision: "answer", text }))}
        </div>
      ))}
      {turn.approvals.map(({ id, tool, args }) => (
        <div key={id} className="card" role="group" aria-label="Approval">
          <p>May I use {tool}?</p>
          <pre>{JSON.stringify(args, null, 2)}</pre>
          {choice("Approve", { id, decision: "approve" })}
          {choice("Reject", { id, decision: "reject" })}
        </div>
      ))}
      {state && <p className="state">{state}</p>}
    </article>
  );
}
