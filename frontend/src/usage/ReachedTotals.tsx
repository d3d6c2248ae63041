import type { WorkflowSummary } from "../api/types";
import { href } from "../route";
import { formatAmount, LIMIT_TITLES, useLimits } from "./limits";

/** The totals that are turning people away now. Each goes when its day ends, or when it is raised. */
export function ReachedTotals({ workflows }: { workflows: WorkflowSummary[] }) {
  const reached = useLimits()?.filter(({ name, used, limit }) => !name.startsWith("user_") && used >= limit);
  if (!reached?.length) return null;
  return (
    <section aria-label="Daily totals that are reached">
      <h2 className="heading">Turning people away until tomorrow</h2>
      <ul className="mt-3 space-y-3">
        {reached.map(({ workflow_id, name, limit }) => (
          <li key={`${workflow_id}/${name}`} className="rounded-xl border bg-panel p-4 text-sm wrap-anywhere">
            <a className="font-semibold underline" href={href({ workflow: workflow_id })}>
              {workflows.find((each) => each.id === workflow_id)?.name ?? workflow_id}
            </a>{" "}
            has reached its daily total. {LIMIT_TITLES[name]}: {formatAmount(name, limit)}. To serve them today, set a
            higher total under Publish.
          </li>
        ))}
      </ul>
    </section>
  );
}
