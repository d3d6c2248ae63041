import { useNodeTypes } from "../api/queries";
import type { Run } from "../api/types";
import { nodeById, sourcesOf, titleOf } from "../editor/graph";
import { inOurWords } from "../editor/names";
import { showSettings, useWorkflow } from "../editor/store";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";

/** Why a run failed, with a way to the node that its error names, or else to the model that gave it. */
export function Failure({ run, onRetry }: { run: Run; onRetry?: () => void }) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const [model] = Object.entries(run.nodes).flatMap(([id, node]) =>
    node.status === "failed" ? sourcesOf(workflow, id, "llm") : [],
  );
  const culprit = nodeById(workflow, /^node '([^']+)'/.exec(run.error ?? "")?.[1]) ?? model;
  return (
    <>
      <Note tone="bad">{inOurWords(run.error ?? "", workflow, types)}</Note>
      {onRetry && (
        <div className="flex flex-wrap gap-2">
          <Button icon="redo" onClick={onRetry}>
            Try again
          </Button>
          {culprit && (
            <Button icon="settings" className="max-w-full" onClick={() => showSettings(culprit.id)}>
              <span className="truncate">{titleOf(culprit, types)} settings</span>
            </Button>
          )}
        </div>
      )}
    </>
  );
}
