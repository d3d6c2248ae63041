import { useState } from "react";
import { Composer } from "./Composer";
import { Handover } from "./Handover";
import { useConversation } from "./hooks";
import { LOOK, say } from "./look";
import { placesOf } from "./order";
import { ask, sendMessage, stop } from "./server";
import { TurnAnswer, TurnMessage } from "./TurnView";
import { randomId } from "./visitor";
import { Suggestions, Welcome } from "./Welcome";

export function Chat() {
  const { conversation, trouble, refresh } = useConversation();
  const [told, setTold] = useState<{ refusal?: string; reply?: string; version: string }>();
  const [isActing, setIsActing] = useState(false);
  const turns = conversation?.turns ?? [];
  // A request that waits for the owner has a button of its own, which says what stopping it means.
  const stoppable = turns.find(
    (turn) => !turn.waits_for_owner && !turn.is_postponed && (turn.status === "running" || turn.approvals.length),
  );
  // It may no longer be true once the conversation has moved on.
  const { refusal, reply } = (told?.version === (conversation?.version ?? "") && told) || {};

  async function act(action: () => Promise<unknown>) {
    setIsActing(true);
    setTold(undefined);
    const outcome = await action().then(
      (said) => (typeof said === "string" ? { reply: said } : {}),
      (error: Error) => ({ refusal: error.message }),
    );
    setTold({ ...outcome, version: await refresh() });
    setIsActing(false);
  }
  function startAgain() {
    // With recall nothing is lost, and the reply says how to erase it.
    if (conversation?.recalls) void act(() => sendMessage({ text: "/new" }, randomId()));
    else if (confirm(say("confirm_start_again"))) void act(() => ask("conversation", { method: "DELETE" }));
  }

  return (
    <main>
      <header>
        <h1>{LOOK.title}</h1>
        {turns.length > 0 && !conversation?.is_with_person && (
          <button className="quiet" onClick={startAgain}>
            {say("start_again")}
          </button>
        )}
      </header>
      <div className="log" role="log" aria-label={say("messages")} tabIndex={0}>
        <div>
          <Welcome />
          {conversation && !turns.length && <Suggestions isActing={isActing} act={act} />}
          {placesOf(turns).map(({ turn, part }) => (
            <article key={`${turn.run_id} ${part}`}>
              {part !== "answer" && <TurnMessage turn={turn} />}
              {part !== "message" && (
                <TurnAnswer
                  turn={turn}
                  isBehindOwner={turns.some((each) => each.waits_for_owner)}
                  isLast={turn === turns.at(-1)}
                  isActing={isActing}
                  refresh={refresh}
                  act={act}
                />
              )}
            </article>
          ))}
        </div>
      </div>
      {reply && (
        <p role="status" className="reply">
          {reply}
        </p>
      )}
      {(refusal || trouble) && (
        <p role="alert" className="trouble">
          {refusal || trouble}
        </p>
      )}
      {conversation && <Handover conversation={conversation} isActing={isActing} act={act} />}
      <Composer isActing={isActing} act={act} onStop={stoppable && (() => void act(() => stop(stoppable)))} />
    </main>
  );
}
