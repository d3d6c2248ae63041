import type { LimitUse } from "../api/types";
import { useUserName } from "../publish/useAccessKeys";
import { formatDollars } from "../ui/format";
import { formatAmount, LIMIT_TITLES } from "./limits";

export function LimitsToday({ limits, nameOf }: { limits: LimitUse[]; nameOf: (workflow: string) => string }) {
  if (!limits.length) return null;
  return (
    <section className="space-y-2 pt-2">
      <h2 className="heading">Daily limits, today</h2>
      <div className="grid grid-cols-1 gap-3 md:grid-cols-2">
        {[...new Set(limits.map((each) => each.workflow_id))].map((workflow) => (
          <div key={workflow} className="space-y-3 rounded-xl border bg-panel p-4">
            <h3 className="font-semibold wrap-anywhere">{nameOf(workflow)}</h3>
            {limits
              .filter((each) => each.workflow_id === workflow)
              .map((each) => (
                <Meter key={each.name} {...each} />
              ))}
          </div>
        ))}
      </div>
    </section>
  );
}

function Meter({ name, limit, used, user, estimated }: LimitUse) {
  const userName = useUserName();
  const isReached = used >= limit;
  return (
    <div className="space-y-1.5 text-sm">
      <p className="flex flex-wrap justify-between gap-x-4 wrap-anywhere">
        {LIMIT_TITLES[name]}
        <span className={isReached ? "font-medium text-bad" : "text-muted"}>
          {user && `${userName(user)}: `}
          {formatAmount(name, used)} of {formatAmount(name, limit)}
          {estimated > 0 && ` (${formatDollars(estimated)} estimated)`}
        </span>
      </p>
      <div className="h-1.5 rounded-full bg-sunken">
        <div
          className={`h-full rounded-full ${isReached ? "bg-bad" : "bg-brand"}`}
          style={{ width: `${isReached ? 100 : (100 * used) / limit}%` }}
        />
      </div>
    </div>
  );
}
