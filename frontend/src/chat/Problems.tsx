import { useNodeTypes } from "../api/queries";
import type { Problem } from "../api/types";
import { nodeById, titleOf } from "../editor/graph";
import { showSettings, useWorkflow } from "../editor/store";
import { fieldsOf, isAt } from "../settings/schema";
import { sentence } from "../ui/format";
import { Note } from "../ui/Note";

const SHOWN = 4;

/** What keeps the workflow from running, each with a way to its place. */
export function Problems({ problems }: { problems: Problem[] }) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  if (!problems.length) return null;
  return (
    <Note tone="warn">
      <p className="font-medium">Before you can chat:</p>
      <ul className="mt-1 space-y-1 text-xs">
        {problems.slice(0, SHOWN).map((problem, index) => {
          const node = nodeById(workflow, problem.node ?? undefined);
          const field = fieldsOf(types.get(node?.type ?? "")?.config ?? {}).find(({ key }) =>
            isAt(problem.setting, key),
          );
          return (
            <li key={index}>
              {node && (
                <button className="mr-1 font-semibold underline" onClick={() => showSettings(node.id)}>
                  {[titleOf(node, types), field?.title ?? problem.setting].filter(Boolean).join(", ")}:
                </button>
              )}
              {sentence(problem.message)}
            </li>
          );
        })}
        {problems.length > SHOWN && <li>And {problems.length - SHOWN} more.</li>}
      </ul>
    </Note>
  );
}
