import type { RunSummary } from "../api/types";
import { Fold } from "../ui/Fold";
import { formatTime } from "../ui/format";
import { Icon } from "../ui/Icon";

const OCCASIONS = {
  schedule: { icon: "calendar", title: "On schedule" },
  webhook: { icon: "bolt", title: "From a webhook" },
  task: { icon: "subagent", title: "A background task reports" },
} as const;

export const occasionOf = ({ origin }: RunSummary) => (origin === "message" ? undefined : OCCASIONS[origin]);

/** In place of a person's message: what started the run by itself. */
export function Occasion({ run }: { run: RunSummary }) {
  const occasion = occasionOf(run);
  return (
    occasion && (
      <Fold
        className="rounded-lg bg-sunken"
        summaryClassName="h-8 px-2.5 text-xs font-medium text-muted"
        summary={
          <>
            <Icon name={occasion.icon} />
            {occasion.title} · {formatTime(run.created_at)}
          </>
        }
      >
        <p className="px-2.5 pb-2.5 text-sm wrap-anywhere whitespace-pre-wrap">{run.text.slice(0, 4000)}</p>
      </Fold>
    )
  );
}
