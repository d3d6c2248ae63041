import { useIsStaff } from "../api/signedIn";
import type { Run } from "../api/types";
import { SaveAsTest } from "../cases/SaveAsTest";
import { Answer } from "../chat/Answer";
import { Occasion } from "../chat/Occasion";
import { HeldNote, isPersonsPart, PersonsPart } from "../chat/PersonsPart";
import { GivenRating } from "../chat/Rating";
import { Attachments, OutputFiles } from "../chat/RunFiles";
import { UnsentCards } from "../chat/Unsent";
import { formatTime } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Steps } from "./Steps";

const SHOWN_CHARACTERS = 20_000;

/** A run, from the side of whoever looks after the conversation: the customer on the left, and the agent on the right. */
export function Exchange({ run, showsResults }: { run: Run; showsResults: boolean }) {
  const isStaff = useIsStaff();
  if (isPersonsPart(run)) return <PersonsPart run={run} side="right" />;
  const { answer, remark } = run.view;
  return (
    <article className="flex flex-col gap-2">
      {run.kind === "message" ? <CustomersMessage run={run} /> : <Occasion run={run} />}
      <div className="flex w-[92%] flex-col items-end gap-2 self-end empty:hidden md:w-4/5">
        {run.usage.llm_calls > 0 && <Steps run={run} showsResults={showsResults} />}
        {answer && (
          <div className="max-w-full space-y-1 rounded-2xl rounded-br-md bg-brand/10 px-3.5 py-2">
            <p className="text-xs font-medium text-muted">The agent</p>
            <Answer run={run} />
          </div>
        )}
        <OutputFiles run={run} />
        {remark && <p className="text-right text-xs wrap-anywhere whitespace-pre-line text-muted">{remark}</p>}
        {run.status === "running" && !run.retry_at && !run.approvals.length && (
          <p className="flex items-center gap-2 text-xs text-muted">
            <Icon name="spinner" className="text-accent" />
            The agent is at work
          </p>
        )}
        <HeldNote run={run} />
        <UnsentCards run={run} />
        <GivenRating run={run} />
        {!isStaff && run.usage.llm_calls > 0 && <SaveAsTest run={run} isCompact={run.rating !== "down"} />}
      </div>
    </article>
  );
}

function CustomersMessage({ run }: { run: Run }) {
  return (
    <div className="flex max-w-[85%] flex-col items-start gap-1.5">
      {run.text && (
        <p
          dir="auto"
          className="max-w-full rounded-2xl rounded-bl-md border bg-panel px-3.5 py-2 wrap-anywhere whitespace-pre-wrap"
        >
          {run.text.length > SHOWN_CHARACTERS ? `${run.text.slice(0, SHOWN_CHARACTERS)}…` : run.text}
        </p>
      )}
      <Attachments run={run} />
      <p className="px-1 text-xs text-muted">{formatTime(run.created_at)}</p>
    </div>
  );
}
