import { useNodeTypes } from "../api/queries";
import type { Problem } from "../api/types";
import { nodeById, titleOf } from "../editor/graph";
import { showSettings, useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { fieldsOf, isAt } from "../settings/schema";
import { Suggestion } from "../settings/Suggestion";
import { sentence } from "../ui/format";
import { Note } from "../ui/Note";

const SHOWN = 3;

/** What keeps the workflow from running, and what may not work as it was meant to. */
export function Problems() {
  const { problems, warnings } = useCheck();
  return (
    <>
      <List title="Before you can chat:" found={problems} />
      <List found={warnings} />
    </>
  );
}

function List({ title, found }: { title?: string; found: Problem[] }) {
  if (!found.length) return null;
  return (
    <Note tone="warn">
      {title && <p className="mb-1 font-medium">{title}</p>}
      <ul className="space-y-1 text-xs">
        {found.slice(0, SHOWN).map((problem, index) => (
          <Line key={index} problem={problem} />
        ))}
        {found.length > SHOWN && <li>And {found.length - SHOWN} more.</li>}
      </ul>
    </Note>
  );
}

function Line({ problem }: { problem: Problem }) {
  const types = useNodeTypes();
  const node = nodeById(useWorkflow(), problem.node ?? undefined);
  const field = fieldsOf(types.get(node?.type ?? "")?.config ?? {}).find(({ key }) => isAt(problem.setting, key));
  return (
    <li>
      {node && (
        <button className="mr-1 text-left font-semibold underline" onClick={() => showSettings(node.id)}>
          {[titleOf(node, types), field?.title ?? problem.setting].filter(Boolean).join(", ")}:
        </button>
      )}
      {sentence(problem.message)}
      <Suggestion problem={problem} />
    </li>
  );
}
