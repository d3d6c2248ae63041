import type { LimitUse } from "../api/types";
import { formatDollars } from "../ui/format";
import { formatAmount, LIMIT_TITLES } from "./limits";

export function LimitsToday({ limits, nameOf }: { limits: LimitUse[]; nameOf: (workflow: string) => string }) {
  if (!limits.length) return null;
  return (
    <section className="space-y-2 pt-2">
      <h2 className="heading">Daily limits, today</h2>
      <ul className="divide-y rounded-xl border bg-panel">
        {limits.map(({ workflow_id, name, limit, used, user, estimated }) => {
          const isReached = used >= limit;
          return (
            <li key={`${workflow_id}/${name}`} className="space-y-2 p-3 text-sm">
              <p className="flex flex-wrap justify-between gap-x-4 wrap-anywhere">
                <span>
                  <b className="font-semibold">{nameOf(workflow_id)}</b> · {LIMIT_TITLES[name]}
                </span>
                <span className={isReached ? "font-medium text-bad" : "text-muted"}>
                  {formatAmount(name, used)} of {formatAmount(name, limit)}
                  {estimated > 0 && ` (${formatDollars(estimated)} estimated)`}
                  {user && `, by ${user}`}
                </span>
              </p>
              <div className="h-1.5 rounded-full bg-sunken">
                <div
                  className={`h-full rounded-full ${isReached ? "bg-bad" : "bg-brand"}`}
                  style={{ width: `${isReached ? 100 : (100 * used) / limit}%` }}
                />
              </div>
            </li>
          );
        })}
      </ul>
    </section>
  );
}
