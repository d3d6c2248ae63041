/** Brings together two tabs' changes to one workflow. */

import type { Workflow, WorkflowEdge, WorkflowNode } from "../api/types";
import { asConfig, asList, isConfig } from "../settings/schema";
import { edgeId, edgesOf } from "./graph";

const canonical = (value: unknown) =>
  JSON.stringify(value, (_key, part: unknown) =>
    isConfig(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => a.localeCompare(b))) : part,
  );

export const isSame = (one: unknown, other: unknown) => canonical(one) === canonical(other);

class Clash extends Error {}

const isListOfSettings = (value: unknown): value is unknown[] => Array.isArray(value) && value.every(isConfig);

/** Items have no ids, and one that both have changed may be two different items. So that is a clash. */
function combinedLists(base: unknown[], mine: unknown[], theirs: unknown[]): unknown[] {
  const kept = base.flatMap((item, index) => {
    const changes = [mine[index], theirs[index]].filter((each) => !isSame(each, item));
    if (changes.length === 2 && !isSame(changes[0], changes[1])) throw new Clash();
    return changes.length ? (changes[0] ?? []) : item;
  });
  const [addedHere, addedThere] = [mine.slice(base.length), theirs.slice(base.length)];
  return [...kept, ...addedThere, ...addedHere.filter((item) => !addedThere.some((other) => isSame(item, other)))];
}

function combined(base: unknown, mine: unknown, theirs: unknown, key = ""): unknown {
  if (isSame(base, mine)) return theirs;
  if (isSame(base, theirs) || isSame(mine, theirs) || key === "position") return mine;
  if (isListOfSettings(mine) && isListOfSettings(theirs)) return combinedLists(asList(base), mine, theirs);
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
