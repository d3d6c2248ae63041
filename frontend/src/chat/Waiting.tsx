import type { Run } from "../api/types";
import { ApprovalCard } from "./ApprovalCard";
import { QuestionCard } from "./QuestionCard";
import { UnsentCards } from "./Unsent";

/** A card for each call and question of a run that waits for a person. */
export function Waiting({ run, nameOf }: { run: Run; nameOf: (node: string) => string }) {
  const asker = ({ agent, node }: { agent: string; node: string }) => (agent === node ? nameOf(node) : agent);
  return (
    <>
      {run.view.approvals.map((each) => (
        <ApprovalCard key={each.id} run={run} approval={each} asker={asker(each)} />
      ))}
      {run.view.questions.map((each) => (
        <QuestionCard key={each.id} run={run} question={each} asker={asker(each)} />
      ))}
      <UnsentCards run={run} />
    </>
  );
}
