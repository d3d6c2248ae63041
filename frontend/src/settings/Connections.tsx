import { useNodeTypes } from "../api/queries";
import type { NodeType, WorkflowEdge, WorkflowNode } from "../api/types";
import { branchesOf, lostBranches } from "../editor/branches";
import { edgeId, edgesOf, nodeById, titleOf, without } from "../editor/graph";
import { edit, offerNodes, useWorkflow } from "../editor/store";
import { branchHandle, IN, isOut, isPart, labelOf, OUT, portOf } from "../editor/wiring";
import { IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";

/** Wiring without the mouse. */
export function Connections({ node, type }: { node: WorkflowNode; type: NodeType }) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const handles = [
    ...(type.inputs.length ? [{ label: IN, title: "Gets from" }] : []),
    ...type.handles,
    ...(type.branches
      ? [...branchesOf(node, type), ...lostBranches(workflow, types, node.id)].map((port) => ({
          label: branchHandle(port),
          title: port,
        }))
      : [{ label: OUT, title: isPart(type) ? "Used by" : "Sends to" }]),
  ];
  return (
    <div className="space-y-1 border-t pt-3">
      <h2 className="text-sm font-semibold">Connections</h2>
      {handles.map(({ label, title }) => (
        <div key={label} className="flex items-start gap-2 text-sm">
          <span title={title} className="w-20 shrink-0 truncate leading-8 text-muted">
            {title}
          </span>
          <div className="flex min-w-0 flex-1 flex-wrap gap-1 py-1 empty:before:text-xs empty:before:leading-6 empty:before:text-muted empty:before:content-['Not_connected']">
            {edgesOf(workflow)
              .filter((edge) =>
                isOut(label)
                  ? edge.source === node.id && (!type.branches || edge.port === portOf(label))
                  : edge.target === node.id && (edge.label ?? "") === labelOf(label),
              )
              .map((edge) => {
                const name = titleOf(nodeById(workflow, isOut(label) ? edge.target : edge.source), types);
                return (
                  <button
                    key={edgeId(edge)}
                    aria-label={`Disconnect ${name}`}
                    title="Disconnect"
                    onClick={() => edit((before) => without(before, new Set([edgeId(edge)])))}
                    className="flex h-6 max-w-full items-center gap-1.5 rounded-md bg-sunken px-2 text-xs font-medium hover:text-bad"
                  >
                    <span className="truncate">{name}</span>
                    <Icon name="close" className="text-[10px]" />
                  </button>
                );
              })}
          </div>
          <IconButton
            icon="add"
            label={`Connect: ${title}`}
            onClick={() => offerNodes({ node: node.id, handle: label })}
          />
        </div>
      ))}
      {edgesOf(workflow)
        .filter((edge) => edge.target === node.id && !edge.label)
        .map((edge, index) => (
          <PortChoice key={index} edge={edge} />
        ))}
    </div>
  );
}

/** Which of its source's ports an edge carries, where there is a choice. */
function PortChoice({ edge }: { edge: WorkflowEdge }) {
  const types = useNodeTypes();
  const source = nodeById(useWorkflow(), edge.source);
  const type = types.get(source?.type ?? "");
  if (!type || type.branches || type.outputs.length < 2) return null;
  const choose = (port: string) =>
    edit((before) => ({
      ...before,
      edges: edgesOf(before).map((each) =>
        edgeId(each) === edgeId(edge) ? { ...each, port: port === "output" ? undefined : port } : each,
      ),
    }));
  return (
    <label className="flex items-center gap-2 pt-1 text-sm">
      <span className="min-w-0 flex-1 truncate text-muted">What {titleOf(source, types)} sends</span>
      <select className="input w-32" value={edge.port ?? "output"} onChange={(event) => choose(event.target.value)}>
        {type.outputs.map((port) => (
          <option key={port.name} title={port.description}>
            {port.name}
          </option>
        ))}
      </select>
    </label>
  );
}
