import { Fragment } from "react";
import { Answer } from "./Answer";
import { useLiveText } from "./hooks";
import { Markdown } from "./Markdown";
import { Requests } from "./Requests";
import { retry, stop, type Act, type Said, type Turn } from "./server";

interface Props {
  turn: Turn;
  isBehindOwner: boolean;
  isLast: boolean;
  isActing: boolean;
  refresh: () => void;
  act: Act;
}

function stateOf({ status, waits_for_owner, is_postponed }: Turn, isBehindOwner: boolean): string {
  if (is_postponed) return "";
  if (waits_for_owner) return "The answer will appear here, also if you come back later.";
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

export function TurnView({ turn, isBehindOwner, isLast, isActing, refresh, act }: Props) {
  const live = useLiveText(turn, refresh);
  const state = !live && stateOf(turn, isBehindOwner);
  return (
    <article>
      {turn.came_at && <p className="state">{TIME.format(turn.came_at * 1000)}</p>}
      <Sent {...turn} />
      {turn.meanwhile.map((said, index) => (
        <Fragment key={index}>
          {said.question && <Markdown text={said.question} />}
          <Sent {...said} />
        </Fragment>
      ))}
      {turn.answer ? <Answer turn={turn} act={act} /> : live && <Markdown text={live} />}
      <Requests turn={turn} isActing={isActing} act={act} />
      {turn.remark && (
        <div className={turn.ending === "answered" || turn.is_postponed ? "aside" : "remark"}>
          <p>{turn.remark}</p>
          {turn.waits_for_owner && (
            <button disabled={isActing} onClick={() => act(() => stop(turn))}>
              Stop and withdraw the request
            </button>
          )}
          {turn.can_retry && isLast && (
            <button disabled={isActing} onClick={() => act(() => retry(turn))}>
              Try again
            </button>
          )}
        </div>
      )}
      {state && <p className="state">{state}</p>}
    </article>
  );
}
