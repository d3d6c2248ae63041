import { Handle, Position, useConnection, useUpdateNodeInternals, type NodeProps } from "@xyflow/react";
import { memo, useEffect, useRef } from "react";
import { useNodeTypes } from "../api/queries";
import type { NodeType } from "../api/types";
import { TriggerLine, TriggerName } from "../triggers/TriggerLine";
import { counted, sentence } from "../ui/format";
import { Icon, NodeIcon, tint } from "../ui/Icon";
import { branchesOf, lostBranches } from "./branches";
import { nodeById, sourcesOf, titleOf } from "./graph";
import { widthOf } from "./layout";
import { offerNodes, useEditor } from "./store";
import { subtitle } from "./subtitle";
import { useProblemsOf } from "./useCheck";
import { usePartIsBusy } from "./usePartIsBusy";
import { branchHandle, IN, isOut, isPart, labelOf, OUT, portOf, refusal } from "./wiring";

const STATUS_ICONS = {
  queued: undefined,
  running: <Icon name="spinner" className="text-accent" />,
  waiting: <Icon name="pause" className="text-warn" />,
  completed: <Icon name="check" className="text-good" />,
  stopped: <Icon name="stop" className="text-muted" />,
  skipped: <Icon name="minus" className="text-muted" />,
  failed: <Icon name="close" className="text-bad" />,
};

/** Draws every node type, from its declaration. A trigger that listens adds its live state. */
export const NodeCard = memo(function NodeCard({ id, selected }: NodeProps) {
  const types = useNodeTypes();
  const node = useEditor((state) => nodeById(state.workflow, id));
  const status = useEditor((state) => state.activity.nodes[id]);
  const problems = useProblemsOf(id);
  const isBusy = usePartIsBusy()(id) || status === "running";
  const isWired = useEditor((state) => state.workflow.edges?.some((edge) => edge.source === id));
  if (!node) return null;
  const type = types.get(node.type);

  return (
    <div
      style={{ ...tint(type?.look.color), width: widthOf(node, types) }}
      className={`rounded-xl border-2 border-(--tint) bg-panel shadow-sm ${isBusy ? "working" : ""} ${selected ? "outline-4 outline-(--tint)/25" : ""}`}
    >
      <div className="relative flex h-16 items-center gap-2.5 px-3">
        <NodeIcon type={type} className="size-9 text-base" />
        <div className="min-w-0 flex-1">
          <div className="truncate font-semibold" title={titleOf(node, types)}>
            {titleOf(node, types)}
          </div>
          <div className="line-clamp-2 text-xs leading-tight wrap-anywhere text-muted">
            {!type ? (
              "Not installed"
            ) : isPart(type) && !isWired ? (
              "Not connected to an agent"
            ) : type?.listens ? (
              <TriggerName node={node} />
            ) : (
              subtitle(node, type)
            )}
          </div>
        </div>
        {problems.length ? (
          <span
            role="img"
            aria-label={counted(problems.length, "problem")}
            title={problems.map((p) => sentence(p.message)).join("\n")}
          >
            <Icon name="warning" className="text-warn" />
          </span>
        ) : (
          status && (
            <span role="img" aria-label={status}>
              {STATUS_ICONS[status]}
            </span>
          )
        )}
        {(!type || type.inputs.length > 0) && <Socket node={id} id={IN} position={Position.Left} />}
        {!isPart(type) && !type?.branches && <Socket node={id} id={OUT} position={Position.Right} />}
      </div>
      {isPart(type) && <Socket node={id} id={OUT} position={Position.Top} diamond />}
      {type?.listens && <TriggerLine node={node} />}
      {type?.branches && <Branches id={id} />}
      {!!type?.handles.length && <Parts id={id} type={type} />}
    </div>
  );
});

function Branches({ id }: { id: string }) {
  const types = useNodeTypes();
  const workflow = useEditor((state) => state.workflow);
  const node = nodeById(workflow, id);
  const lost = lostBranches(workflow, types, id);
  const ports = [...branchesOf(node, types.get(node?.type ?? "")), ...lost];
  const measure = useUpdateNodeInternals();
  const names = JSON.stringify(ports);
  const measured = useRef(names);
  useEffect(() => {
    // Measured before the other nodes, it would be the only one that the first view is fitted to.
    if (names !== measured.current) measure(id);
    measured.current = names;
  }, [measure, id, names]);
  return (
    <div className="border-t py-1">
      {ports.map((port) => (
        <div key={port} className="relative flex h-7 items-center justify-end pr-4 pl-3 text-xs font-medium">
          <span className={`truncate ${lost.includes(port) ? "text-warn line-through" : ""}`}>{port}</span>
          <Socket node={id} id={branchHandle(port)} position={Position.Right} />
        </div>
      ))}
    </div>
  );
}

function Parts({ id, type }: { id: string; type: NodeType }) {
  const workflow = useEditor((state) => state.workflow);
  const missing = type.handles.filter((handle) => handle.required && !sourcesOf(workflow, id, handle.label).length);
  return (
    <>
      {missing.map((handle) => (
        <p
          key={handle.label}
          className="mx-3 mb-2.5 flex items-center gap-2 rounded-md bg-amber/12 px-2 py-1 text-xs font-medium text-warn"
        >
          <Icon name="warning" />
          No {handle.accepts} is connected
        </p>
      ))}
      <div className="flex border-t">
        {type.handles.map((handle) => (
          <div
            key={handle.label}
            style={tint(handle.color)}
            className="relative flex flex-1 justify-center pt-2.5 pb-4"
          >
            <button
              title={`Connect a ${handle.accepts}`}
              aria-label={`${handle.title}: connect a ${handle.accepts}`}
              onClick={() => offerNodes({ node: id, handle: handle.label })}
              className="tinted nodrag flex h-6 items-center gap-1.5 rounded-full px-2.5 text-xs font-semibold"
            >
              {handle.title}
              <Icon name="add" className="text-[9px]" />
            </button>
            <Socket node={id} id={handle.label} position={Position.Bottom} diamond />
          </div>
        ))}
      </div>
    </>
  );
}

/** While an edge is being drawn, the handles that would take it grow, and the others fade. */
function Socket({ node, id, position, diamond }: { node: string; id: string; position: Position; diamond?: boolean }) {
  const types = useNodeTypes();
  const look = useConnection(({ fromHandle: from }) => {
    if (!from || (from.nodeId === node && from.id === id)) return "";
    const edge = isOut(id)
      ? { source: node, target: from.nodeId, label: labelOf(from.id), port: portOf(id) }
      : { source: from.nodeId, target: node, label: labelOf(id), port: portOf(from.id) };
    return isOut(from.id) === isOut(id) || refusal(useEditor.getState().workflow, types, edge) ? "refuses" : "fits";
  });
  return (
    <Handle
      id={id}
      type={isOut(id) ? "source" : "target"}
      position={position}
      className={`${diamond ? "diamond" : ""} ${look}`}
    />
  );
}
