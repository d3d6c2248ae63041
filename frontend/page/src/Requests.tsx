import type { ReactNode } from "react";
import { useSettledCards } from "../../src/ui/useSettledCards";
import { say } from "./look";
import { Markdown } from "./Markdown";
import { ask, type Act, type Turn } from "./server";

function Card({ label, isActing, children }: { label: string; isActing: boolean; children: ReactNode }) {
  const isSettled = useSettledCards();
  return (
    <fieldset className="card" aria-label={label} disabled={isActing || !isSettled}>
      {children}
    </fieldset>
  );
}

/** A card for each question and each call that waits for the visitor. */
export function Requests({ turn, isActing, act }: { turn: Turn; isActing: boolean; act: Act }) {
  const choice = (label: string, json: object, className?: string) => (
    <button key={label} className={className} onClick={() => act(() => ask(`runs/${turn.run_id}/decisions`, { json }))}>
      {label}
    </button>
  );
  return (
    <>
      {turn.questions.map(({ id, question, options }) => (
        <Card key={id} label={say("question")} isActing={isActing}>
          <Markdown text={question} />
          {options.map((text) => choice(text, { id, decision: "answer", text }))}
        </Card>
      ))}
      {turn.approvals.map(({ id, parts }) => (
        <Card key={id} label={say("approval")} isActing={isActing}>
          <p>
            {parts.map(({ text, style }, index) => (
              <span key={index} data-style={style}>
                {text}
              </span>
            ))}
          </p>
          {choice(say("approve"), { id, decision: "approve" }, "primary")}
          {choice(say("reject"), { id, decision: "reject" })}
        </Card>
      ))}
    </>
  );
}
