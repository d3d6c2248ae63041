import { useEffect, useState } from "react";
import { Composer } from "./Composer";
import { useConversation } from "./hooks";
import { ask } from "./server";
import { TurnView } from "./TurnView";

export function Chat() {
  const { conversation, trouble, refresh } = useConversation();
  const [refusal, setRefusal] = useState("");
  const [isActing, setIsActing] = useState(false);
  const name = conversation?.name || "Chat";
  const turns = conversation?.turns ?? [];
  const running = turns.find(({ status }) => status === "running");
  useEffect(() => void (document.title = name), [name]);

  async function act(action: () => Promise<unknown>) {
    setIsActing(true);
    setRefusal("");
    await action().catch((error: Error) => setRefusal(error.message));
    await refresh();
    setIsActing(false);
  }
  function startAgain() {
    if (confirm("Forget this conversation and start again?")) void act(() => ask("conversation", { method: "DELETE" }));
  }

  return (
    <main>
      <header>
        <h1>{name}</h1>
        {turns.length > 0 && (
          <button className="quiet" onClick={startAgain}>
            Start again
          </button>
        )}
      </header>
      <div className="log" role="log" aria-label="Messages" tabIndex={0}>
        <div>
          <p className="about">
            {conversation?.description} You are talking to an AI, which can make mistakes. Its owner can read this chat.
          </p>
          {turns.map((turn) => (
            <TurnView
              key={turn.id}
              turn={turn}
              isBehindOwner={turns.some((each) => each.waits_for_owner)}
              isActing={isActing}
              refresh={refresh}
              act={act}
            />
          ))}
        </div>
      </div>
      {(refusal || trouble) && (
        <p role="alert" className="trouble">
          {refusal || trouble}
        </p>
      )}
      <Composer
        isActing={isActing}
        act={act}
        onStop={running && (() => void act(() => ask(`runs/${running.id}/stop`, { method: "POST" })))}
      />
    </main>
  );
}
