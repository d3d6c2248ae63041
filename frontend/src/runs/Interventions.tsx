import type { Run, RunEvent } from "../api/types";
import { DecidedCard } from "../chat/ApprovalCard";
import { AnsweredCard } from "../chat/QuestionCard";
import { visible } from "../ui/format";
import { Note } from "../ui/Note";

/** In their order: the calls that asked or were refused, and the questions that were answered. */
export function Interventions({ run, events }: { run: Run; events: readonly RunEvent[] }) {
  const decisionOn = (id: string) => run.decisions.find((each) => each.approval_id === id);
  return events.map((event, index) => {
    if (event.type === "notice" && event.kind === "refused") {
      return (
        <Note key={index} tone="warn">
          {visible(event.text)}
        </Note>
      );
    }
    if (event.type === "question") {
      const decision = decisionOn(event.question.id);
      return decision && <AnsweredCard key={index} question={event.question} decision={decision} />;
    }
    if (event.type !== "approval") return null;
    const decision = decisionOn(event.approval.id);
    const isClosed = decision || run.ending;
    return isClosed && <DecidedCard key={index} approval={event.approval} decision={decision} />;
  });
}
