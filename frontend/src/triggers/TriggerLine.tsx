import type { WorkflowNode } from "../api/types";
import { sentence } from "../ui/format";
import { EXTRAS } from "./registry";
import { useTrigger, type ShownStatus } from "./useTrigger";

const STATES = {
  off: { text: "Off", dot: "bg-edge" },
  pause: { text: "Paused", dot: "bg-amber" },
  draft: { text: "Not live yet", dot: "bg-edge" },
  connecting: { text: "Connecting…", dot: "animate-pulse bg-amber" },
  online: { text: "Online", dot: "bg-good" },
  problem: { text: "Problem", dot: "bg-bad" },
};

export function TriggerState({ status }: { status: ShownStatus }) {
  const { text, dot } = STATES[status.heldBy ?? status.state];
  return (
    <span className="flex shrink-0 items-center gap-2 font-medium">
      <span className={`size-2 rounded-full ${dot}`} />
      {text}
    </span>
  );
}

export function TriggerName({ node }: { node: WorkflowNode }) {
  return useTrigger(node)?.name ?? "Trigger";
}

/** The foot of a trigger's card. */
export function TriggerLine({ node }: { node: WorkflowNode }) {
  const status = useTrigger(node);
  const extras = EXTRAS[node.type];
  return (
    <div className="min-h-[33px] space-y-1 border-t px-3 py-2 text-xs">
      {status && (
        <div className="flex justify-between gap-2">
          <TriggerState status={status} />
          {extras && <extras.Remark node={node} status={status} />}
        </div>
      )}
      {status?.detail && <p className="line-clamp-3 wrap-anywhere text-bad">{sentence(status.detail)}</p>}
    </div>
  );
}
