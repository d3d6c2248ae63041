import { sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import type { Standing } from "./cases";

const LOOKS: Record<Standing | "running", string> = {
  passed: "bg-good/12 text-good",
  failed: "bg-bad/12 text-bad",
  outdated: "bg-amber/12 text-warn",
  "not run": "bg-muted/12 text-muted",
  running: "bg-brand/12 text-accent",
};

export function StandingBadge({ standing, side }: { standing: Standing | "running"; side?: string }) {
  return (
    <span
      className={`inline-flex shrink-0 items-center gap-1.5 rounded-full px-2 py-0.5 text-xs font-medium ${LOOKS[standing]}`}
    >
      {standing === "running" && <Icon name="spinner" />}
      {side ? `${sentence(side)}: ${standing}` : sentence(standing)}
    </span>
  );
}
