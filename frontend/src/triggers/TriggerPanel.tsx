import type { WorkflowNode } from "../api/types";
import { useEditor } from "../editor/store";
import { Button } from "../ui/Button";
import { sentence } from "../ui/format";
import { Note } from "../ui/Note";
import { EXTRAS } from "./registry";
import { TriggerState } from "./TriggerLine";
import { setActive, useTrigger } from "./useTrigger";

/** Above a trigger's settings: how it is doing. */
export function TriggerPanel({ node }: { node: WorkflowNode }) {
  const status = useTrigger(node);
  const hasDraft = useEditor((state) => state.draft?.differs);
  const extras = EXTRAS[node.type];
  return (
    <section aria-label="Trigger" className="divide-y rounded-lg border text-sm">
      <div className="space-y-2 p-3">
        <div className="flex h-8 items-center justify-between gap-3">
          {status && <TriggerState status={status} />}
          {status?.state === "off" && !status.heldBy ? (
            <Button icon="play" onClick={() => setActive(true)}>
              Switch on
            </Button>
          ) : (
            status?.name && (
              <a
                className="truncate font-medium [&[href]]:text-accent [&[href]]:hover:underline"
                href={extras?.link?.(status.name)}
                target="_blank"
                rel="noreferrer"
              >
                {status.name}
              </a>
            )
          )}
        </div>
        {hasDraft && status?.heldBy !== "draft" && (
          <p className="text-xs text-muted">This is the live version's state, and not the draft's.</p>
        )}
        {status?.detail && <Note tone="bad">{sentence(status.detail)}</Note>}
      </div>
      {status && extras && <extras.Panel node={node} status={status} />}
    </section>
  );
}
