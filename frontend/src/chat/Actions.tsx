import type { Action } from "../api/types";
import { Fold } from "../ui/Fold";
import { formatTime, visible } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Arguments } from "./Arguments";

const OUTCOMES = {
  done: { text: "Done", icon: "check", look: "text-good" },
  failed: { text: "Failed", icon: "close", look: "text-bad" },
  unknown: { text: "May or may not have taken effect", icon: "question", look: "text-warn" },
} as const;

export const mayHaveEffect = (action: Action) => action.outcome !== "failed";

/** Calls that have an effect outside deepnode. Each opens to show its arguments in full. */
export function Actions({ label, actions }: { label: string; actions: Action[] }) {
  return (
    <ul aria-label={label} className="divide-y">
      {actions.map((action, index) => (
        <li key={index}>
          <Fold summary={<Summary action={action} />} summaryClassName="py-2">
            <div className="pb-3 pl-6">
              <Arguments args={action.args} />
            </div>
          </Fold>
        </li>
      ))}
    </ul>
  );
}

function Summary({ action: { tool, args, outcome, approved_by, at } }: { action: Action }) {
  const { text, icon, look } = OUTCOMES[outcome];
  const values = Object.values(args).map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  return (
    <>
      <Icon name={icon} className={`mt-0.5 self-start ${look}`} />
      <span className="min-w-0 flex-1 space-y-0.5 text-xs">
        <code className="line-clamp-2 wrap-anywhere">
          <b className="font-semibold">{visible(tool)}</b> {visible(values.join(" ").slice(0, 300))}
        </code>
        <span className="block wrap-anywhere text-muted">
          <span className={`font-medium ${look}`}>{text}</span> · {formatTime(at)} ·{" "}
          {approved_by === null ? "nobody was asked" : `approved by ${approved_by}`}
        </span>
      </span>
    </>
  );
}
