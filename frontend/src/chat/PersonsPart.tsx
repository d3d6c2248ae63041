import type { Run, RunSummary } from "../api/types";
import { formatTime } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Markdown } from "../ui/Markdown";
import { personNamed } from "./people";
import { Attachments } from "./RunFiles";

/** These runs execute no workflow. They record what happened while a person had the conversation. */
const TITLES: Partial<Record<Run["kind"], string>> = {
  handover: "Hand-over to a person",
  reply: "Reply from a person",
  notice: "Notice to the customer",
};

export const isPersonsPart = ({ kind }: RunSummary) => kind in TITLES;

export const titleOfRun = ({ kind, text }: RunSummary) => TITLES[kind] ?? (text.slice(0, 1000) || "Attachment");

export const isStandingHandover = (run: Run) => run.kind === "handover" && run.status === "waiting";

/** The public page's button sends this, and the hand-over that follows says so in words. */
export const isBareRequest = (run: Run) =>
  run.ending === "handed_over" && run.text === "/person" && !run.attachments.length;

export const HeldNote = ({ run }: { run: Run }) =>
  run.view.is_held && <p className="text-xs text-muted">The agent goes on when it has the conversation back.</p>;

const ASKED_BY = {
  agent: "The agent asked for a person",
  user: "The customer asked for a person",
  person: "A person took the conversation",
};

/** The notice that a person has been asked says no more than the hand-over does. */
function eventOf({ handover, notice, author, text }: Run): string | undefined {
  if (handover) return ASKED_BY[handover.asked_by] + (text && `: ${text.slice(0, 2000)}`);
  if (notice === "given_back") return `${personNamed(author)} gave the conversation back to the agent`;
  if (notice === "unanswered") return "Nobody answered in time, so the agent has the conversation back";
}

/** A person's reply, or a line that says who has the conversation from here on. */
export function PersonsPart({ run, side }: { run: Run; side: "left" | "right" }) {
  if (run.kind === "reply") return <Reply run={run} side={side} />;
  const event = eventOf(run);
  return (
    event && (
      <p className="mx-auto max-w-[90%] rounded-xl bg-sunken px-3 py-1.5 text-center text-xs wrap-anywhere text-muted">
        {event} <span className="whitespace-nowrap">· {formatTime(run.created_at)}</span>
      </p>
    )
  );
}

function Reply({ run, side }: { run: Run; side: "left" | "right" }) {
  const isRight = side === "right";
  return (
    <div
      role="group"
      aria-label={`Reply from ${personNamed(run.author)}`}
      className={`flex max-w-[85%] flex-col gap-1.5 ${isRight ? "items-end self-end" : "items-start self-start"}`}
    >
      <div
        className={`max-w-full space-y-1 rounded-2xl bg-good/10 px-3.5 py-2 ${isRight ? "rounded-br-md" : "rounded-bl-md"}`}
      >
        <p className="flex items-center gap-1.5 text-xs font-medium text-good">
          <Icon name="user" className="text-[10px]" />
          {personNamed(run.author)} · {formatTime(run.created_at)}
        </p>
        {run.output && <Markdown text={run.output} />}
      </div>
      <Attachments run={run} />
    </div>
  );
}
