import type { WorkflowNode } from "../api/types";
import { useEditor } from "../editor/store";
import { href } from "../route";
import type { Extras } from "../triggers/extras";
import { RunNow } from "../triggers/RunNow";
import { SendTo } from "../triggers/SendTo";
import { Button } from "../ui/Button";
import { counted, formatDay } from "../ui/format";
import { useResume, useSchedules } from "./useSchedules";

function useOwn(node: WorkflowNode) {
  const workflow = useEditor((state) => state.workflow.id);
  return useSchedules({ workflow }).find((each) => !each.is_reminder && each.node === node.id);
}

function Remark({ node }: { node: WorkflowNode }) {
  const next = useOwn(node)?.next_at;
  return next && <span className="truncate text-muted">{formatDay(next)}</span>;
}

function Panel({ node }: { node: WorkflowNode }) {
  const own = useOwn(node);
  const resume = useResume();
  return (
    <div className="space-y-2 p-3">
      <div className="flex flex-wrap items-center gap-2">
        <RunNow node={node.id} />
        {own && !own.next_at && (
          <Button look="primary" busy={resume.isPending} onClick={() => resume.mutate(own.id)}>
            Resume
          </Button>
        )}
        {own?.last_run_id && (
          <a
            className="ml-auto text-accent hover:underline"
            href={href({ workflow: own.workflow_id, view: "runs", run: own.last_run_id })}
          >
            Last run
          </a>
        )}
      </div>
      {!!own?.next_at && own.trouble && <p className="text-xs wrap-anywhere text-bad">Last time: {own.trouble}</p>}
      {!!own?.skipped && (
        <p className="text-xs text-warn">
          It has skipped {counted(own.skipped, "time")}, because its last run was unfinished or a limit was reached.
        </p>
      )}
      <SendTo node={node} />
    </div>
  );
}

export const scheduleExtras: Extras = { Remark, Panel };
