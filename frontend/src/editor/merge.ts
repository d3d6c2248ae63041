/** Brings together two tabs' changes to one workflow. */

import type { Workflow, WorkflowEdge, WorkflowNode } from "../api/types";
import { asConfig, isConfig } from "../settings/schema";
import { edgeId, edgesOf } from "./graph";

const canonical = (value: unknown) =>
  JSON.stringify(value, (_key, part: unknown) =>
    isConfig(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => a.localeCompare(b))) : part,
  );

export const isSame = (one: unknown, other: unknown) => canonical(one) === canonical(other);

class Clash extends Error {}

function combined(base: unknown, mine: unknown, theirs: unknown, key = ""): unknown {
  if (isSame(base, mine)) return theirs;
  if (isSame(base, theirs) || isSame(mine, theirs) || key === "position") return mine;
  if (!isConfig(mine) || !isConfig(theirs)) throw new Clash();
  const earlier = asConfig(base);
  const entries = Object.keys({ ...mine, ...theirs }).map((name) => [
    name,
    combined(earlier[name], mine[name], theirs[name], name),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

const keyed = (workflow: Workflow) => ({
  ...workflow,
  nodes: Object.fromEntries(workflow.nodes.map((node) => [`#${node.id}`, node])),
  edges: Object.fromEntries(edgesOf(workflow).map((edge) => [edgeId(edge), edge])),
});

/** Undefined if both have changed the same thing, or one has changed what the other has removed. */
export function withBothChanges(base: Workflow, mine: Workflow, theirs: Workflow): Workflow | undefined {
  try {
    const both = combined(keyed(base), keyed(mine), keyed(theirs)) as ReturnType<typeof keyed>;
    const nodes: WorkflowNode[] = Object.values(both.nodes);
    const edges: WorkflowEdge[] = Object.values(both.edges);
    const isWhole = edges.every((edge) => both.nodes[`#${edge.source}`] && both.nodes[`#${edge.target}`]);
    return isWhole ? { ...both, nodes, edges } : undefined;
  } catch (error) {
    if (error instanceof Clash) return undefined;
    throw error;
  }
}
