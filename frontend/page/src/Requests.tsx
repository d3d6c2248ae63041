import { Markdown } from "./Markdown";
import { ask, type Act, type Turn } from "./server";

/** A card for each question and each call that waits for the visitor. */
export function Requests({ turn, isActing, act }: { turn: Turn; isActing: boolean; act: Act }) {
  const choice = (label: string, json: object, className?: string) => (
    <button
      key={label}
      className={className}
      disabled={isActing}
      onClick={() => act(() => ask(`runs/${turn.run_id}/decisions`, { json }))}
    >
      {label}
    </button>
  );
  return (
    <>
      {turn.questions.map(({ id, question, options }) => (
        <div key={id} className="card" role="group" aria-label="Question">
          <Markdown text={question} />
          {options.map((text) => choice(text, { id, decision: "answer", text }))}
        </div>
      ))}
      {turn.approvals.map(({ id, parts }) => (
        <div key={id} className="card" role="group" aria-label="Approval">
          <p>
            {parts.map(({ text, style }, index) => (
              <span key={index} data-style={style}>
                {text}
              </span>
            ))}
          </p>
          {choice("Approve", { id, decision: "approve" }, "primary")}
          {choice("Reject", { id, decision: "reject" })}
        </div>
      ))}
    </>
  );
}
