import type { RunSummary, Status } from "../api/types";
import { sentence } from "../ui/format";

const LOOKS: Record<Status, string> = {
  queued: "bg-muted/12 text-muted",
  running: "bg-brand/12 text-accent",
  waiting: "bg-amber/12 text-warn",
  completed: "bg-good/12 text-good",
  stopped: "bg-muted/12 text-muted",
  failed: "bg-bad/12 text-bad",
};

export const STATUSES = Object.keys(LOOKS) as Status[];

/** The endings that say more than their status does. */
const ENDINGS: Partial<Record<NonNullable<RunSummary["ending"]>, { text: string; look: string }>> = {
  limit: { text: "Reached a limit", look: LOOKS.waiting },
  cut_short: { text: "Cut short", look: LOOKS.waiting },
  no_answer: { text: "No answer", look: LOOKS.waiting },
  superseded: { text: "Superseded", look: LOOKS.stopped },
  silent: { text: "Silent", look: LOOKS.stopped },
  handed_over: { text: "Left to a person", look: LOOKS.stopped },
  joined: { text: "Joined a run", look: LOOKS.stopped },
};

function badgeOf({ status, ending, cause, retry_at }: RunSummary) {
  if (retry_at) return { text: "Postponed", look: LOOKS.waiting };
  if (cause === "withdrawn") return { text: "Withdrawn", look: LOOKS.stopped };
  return (ending && ENDINGS[ending]) || { text: sentence(status), look: LOOKS[status] };
}

export function StatusBadge({ run }: { run: RunSummary }) {
  const { text, look } = badgeOf(run);
  return (
    <span className={`shrink-0 rounded-full px-2 py-0.5 text-xs font-medium ${look}`}>
      {text}
      {run.is_draft && " · draft"}
    </span>
  );
}
