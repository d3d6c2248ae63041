/** Which handles fit together. */

import type { NodeType, NodeTypes, Workflow, WorkflowEdge } from "../api/types";
import { branchesOf } from "./branches";
import { edgeId, edgesOf, nodeById, titleOf, upstreamOf } from "./graph";

/** The handles for messages. Any other target handle goes by its edge label. */
export const IN = "in";
export const OUT = "out";

/** A node that branches has a handle for each port, in place of `OUT`. */
export const branchHandle = (port: string) => `${OUT}:${port}`;
export const isOut = (handle: string | null | undefined) => handle === OUT || !!handle?.startsWith(`${OUT}:`);
export const portOf = (handle: string | null | undefined) =>
  (isOut(handle) && handle?.slice(OUT.length + 1)) || undefined;

export interface End {
  node: string;
  handle: string;
}

export const labelOf = (handle: string | null | undefined) => (!handle || handle === IN ? "" : handle);
export const isPart = (type: NodeType | undefined) => type?.kind === "model" || type?.kind === "tool";

/** The label of the edge that can join these two types, if any can. */
export function labelBetween(source: NodeType | undefined, target: NodeType | undefined): string | undefined {
  if (!source || !target) return undefined;
  if (isPart(source)) return target.handles.find((handle) => handle.accepts === source.kind)?.label;
  return target.inputs.length ? "" : undefined;
}

/** Why this edge cannot be made, or nothing if it can. */
export function refusal(workflow: Workflow, types: NodeTypes, edge: WorkflowEdge): string | undefined {
  const [source, target] = [nodeById(workflow, edge.source), nodeById(workflow, edge.target)];
  const [sourceType, targetType] = [types.get(source?.type ?? ""), types.get(target?.type ?? "")];
  const fitting = labelBetween(sourceType, targetType);
  if (edge.source === edge.target) return "A node cannot be connected to itself.";
  if (fitting === undefined) return `${titleOf(source, types)} cannot be connected to ${titleOf(target, types)}.`;
  if (fitting !== (edge.label ?? "")) {
    const handle = targetType?.handles.find((each) => each.label === fitting);
    return `${titleOf(source, types)} goes into ${handle ? `the ${handle.title} handle` : "the input on the left"}.`;
  }
  if (edgesOf(workflow).some((other) => edgeId(other) === edgeId(edge))) return "These are already connected.";
  if (upstreamOf(workflow, edge.source).some((node) => node.id === edge.target)) return "That would make a loop.";
}

/** The edge from a handle to whichever handle of another node fits it. */
export function edgeTo(workflow: Workflow, types: NodeTypes, from: End, other: string): WorkflowEdge {
  const typeOf = (id: string) => types.get(nodeById(workflow, id)?.type ?? "");
  const freeBranch = (id: string) => {
    const branches = branchesOf(nodeById(workflow, id), typeOf(id));
    const isFree = (port: string) => !edgesOf(workflow).some((edge) => edge.source === id && edge.port === port);
    return branches.find(isFree) ?? branches.at(-1);
  };
  if (!isOut(from.handle))
    return { source: other, target: from.node, label: labelOf(from.handle), port: freeBranch(other) };
  const label = labelBetween(typeOf(from.node), typeOf(other)) ?? "";
  return { source: from.node, target: other, label, port: portOf(from.handle) ?? freeBranch(from.node) };
}

export function typesThatFit(types: NodeTypes, own: NodeType | undefined, handle: string): NodeType[] {
  return [...types.values()].filter((type) =>
    isOut(handle) ? labelBetween(own, type) !== undefined : labelBetween(type, own) === labelOf(handle),
  );
}

/** On a handle that takes one edge, the new edge replaces the old. */
export function withEdge(
  workflow: Workflow,
  types: NodeTypes,
  { source, target, label, port }: WorkflowEdge,
): Workflow {
  const handle = types.get(nodeById(workflow, target)?.type ?? "")?.handles.find((each) => each.label === label);
  const rivals = edgesOf(workflow).filter((edge) => edge.target === target && edge.label === label);
  const displaced = rivals.length >= (handle?.max_edges ?? Infinity) ? rivals[0] : undefined;
  const edge = { source, target, ...(label && { label }), ...(port && { port }) };
  return { ...workflow, edges: [...edgesOf(workflow).filter((other) => other !== displaced), edge] };
}
