import type { Status } from "../api/types";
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

export function StatusBadge({ status }: { status: Status }) {
  return (
    <span className={`shrink-0 rounded-full px-2 py-0.5 text-xs font-medium ${LOOKS[status]}`}>{sentence(status)}</span>
  );
}
