import { useIsStaff } from "../api/signedIn";
import type { Run } from "../api/types";
import { ApprovalCard } from "../chat/ApprovalCard";
import { OWNER } from "../chat/people";
import { QuestionCard } from "../chat/QuestionCard";
import { Note } from "../ui/Note";
import { ReviewCard } from "./ReviewCard";

const QUOTED = 3;

const askerOf = ({ agent, node }: { agent: string; node: string }) => (agent === node ? "The agent" : agent);

/** What one run of the Inbox needs from a person. */
export function Cards({ run, conversation }: { run: Run; conversation: Run[] }) {
  const later = conversation.filter((each) => each.kind === "message" && each.created_at > run.created_at);
  const isOwn = !useIsStaff() && run.user === OWNER;
  return (
    <div className="space-y-3 *:bg-panel empty:hidden">
      {run.view.approvals
        .filter((call) => call.approver === "owner" || isOwn)
        .map((call) => (
          <ApprovalCard key={call.id} run={run} approval={call} asker={askerOf(call)}>
            {later.length > 0 && <LaterMessages runs={later} />}
          </ApprovalCard>
        ))}
      {isOwn &&
        run.view.questions.map((each) => (
          <QuestionCard key={each.id} run={run} question={each} asker={askerOf(each)} />
        ))}
      {(run.needs_review || run.rating_needs_review) && <ReviewCard run={run} />}
    </div>
  );
}

/** Beside the buttons, as on a phone the card can push the messages themselves out of view. */
function LaterMessages({ runs }: { runs: Run[] }) {
  return (
    <Note tone="warn">
      <b className="font-semibold">
        {runs.length > QUOTED ? `The last ${QUOTED} of ${runs.length} later messages:` : "They have written since:"}
      </b>
      {runs.slice(-QUOTED).map((run) => (
        <span key={run.run_id} className="line-clamp-3">
          {run.text ? `“${run.text.slice(0, 500)}”` : "An attachment"}
        </span>
      ))}
    </Note>
  );
}
