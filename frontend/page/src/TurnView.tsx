import { Fragment } from "react";
import { Answer } from "./Answer";
import { useLiveText } from "./hooks";
import { LOCALE, say } from "./look";
import { Markdown } from "./Markdown";
import { Rating } from "./Rating";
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
  if (waits_for_owner) return say("answer_comes_here");
  if (status === "queued" && isBehindOwner) return say("read_after_owner");
  return status === "queued" || status === "running" ? say("working") : "";
}

const TIME = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium", timeStyle: "short" });

const Sent = ({ text, attachments }: Said) => (
  <>
    {text && (
      <p className="sent" dir="auto">
        {text}
      </p>
    )}
    {attachments.length > 0 && <p className="attached">{say("attached", { names: attachments.join(", ") })}</p>}
  </>
);

export function TurnMessage({ turn }: { turn: Turn }) {
  return (
    <>
      {turn.came_at && <p className="state">{TIME.format(turn.came_at * 1000)}</p>}
      <Sent {...turn} />
      {turn.meanwhile.map((said, index) => (
        <Fragment key={index}>
          {said.question && <Markdown text={said.question} />}
          <Sent {...said} />
        </Fragment>
      ))}
    </>
  );
}

export function TurnAnswer({ turn, isBehindOwner, isLast, isActing, refresh, act }: Props) {
  const live = useLiveText(turn, refresh);
  const state = !live && stateOf(turn, isBehindOwner);
  return (
    <>
      {turn.is_from_person ? (
        <div className="person" role="group" aria-label={say("reply_from_person")}>
          <p className="byline">{turn.byline}</p>
          <Answer turn={turn} act={act} />
        </div>
      ) : turn.answer ? (
        <Answer turn={turn} act={act} />
      ) : (
        live && <Markdown text={live} />
      )}
      <Requests turn={turn} isActing={isActing} act={act} />
      {turn.remark && (
        <div className={turn.ending === "answered" || turn.is_postponed ? "aside" : "remark"}>
          <p>{turn.remark}</p>
          {turn.waits_for_owner && (
            <button disabled={isActing} onClick={() => act(() => stop(turn))}>
              {say("withdraw")}
            </button>
          )}
          {turn.can_retry && isLast && (
            <button disabled={isActing} onClick={() => act(() => retry(turn))}>
              {say("try_again")}
            </button>
          )}
        </div>
      )}
      {turn.answer && !turn.is_from_person && <Rating turn={turn} isActing={isActing} act={act} />}
      {state && <p className="state">{state}</p>}
    </>
  );
}
