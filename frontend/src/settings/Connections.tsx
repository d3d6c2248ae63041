import { useNodeTypes } from "../api/queries";
import type { NodeType, WorkflowNode } from "../api/types";
import { edgeId, edgesOf, nodeById, titleOf, without } from "../editor/graph";
import { edit, offerNodes, useWorkflow } from "../editor/store";
import { IN, isPart, labelOf, OUT } from "../editor/wiring";
import { IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";

/** Wiring without the mouse. */
export function Connections({ node, type }: { node: WorkflowNode; type: NodeType }) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const handles = [
    ...(type.inputs.length ? [{ label: IN, title: "Gets from" }] : []),
    ...type.handles,
    { label: OUT, title: isPart(type) ? "Used by" : "Sends to" },
  ];
  return (
    <div className="space-y-1 border-t pt-4">
      <h2 className="heading">Connections</h2>
      {handles.map(({ label, title }) => (
        <div key={label} className="flex items-center gap-2 text-sm">
          <span className="w-16 shrink-0 text-muted">{title}</span>
          <div className="flex min-w-0 flex-1 flex-wrap gap-1">
            {edgesOf(workflow)
              .filter((edge) =>
                label === OUT
                  ? edge.source === node.id
                  : edge.target === node.id && (edge.label ?? "") === labelOf(label),
              )
              .map((edge) => {
                const name = titleOf(nodeById(workflow, label === OUT ? edge.target : edge.source), types);
                return (
                  <button
                    key={edgeId(edge)}
                    aria-label={`Unwire ${name}`}
                    title="Unwire"
                    onClick={() => edit((before) => without(before, new Set([edgeId(edge)])))}
                    className="flex h-6 items-center gap-1.5 rounded-md bg-sunken px-2 text-xs font-medium hover:text-bad"
                  >
                    {name}
                    <Icon name="close" className="text-[10px]" />
                  </button>
                );
              })}
          </div>
          <IconButton
            icon="add"
            label={`Wire: ${title}`}
            onClick={() => offerNodes({ node: node.id, handle: label })}
          />
        </div>
      ))}
    </div>
  );
}
