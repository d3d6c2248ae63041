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

/** A list whose last item was removed may be left out. */
const isListOfSettings = (value: unknown = []) => Array.isArray(value) && value.every(isConfig);

/** Items have no ids. For each, its place among the earlier ones, by the surest sign that is left. */
export function earlierPlaces(items: unknown[], earlier: unknown[]): (number | undefined)[] {
  const isIdentical = (index: number, place: number) => isConfig(items[index]) && items[index] === earlier[place];
  const isEqual = (index: number, place: number) => isSame(items[index], earlier[place]);
  const isUnmoved = (index: number, place: number) =>
    index === place && items.length === earlier.length && isEqual(index, place);
  const isLeftOver = () => true;

  const places: (number | undefined)[] = items.map(() => undefined);
  const unused = new Set(earlier.keys());
  for (const fits of [isIdentical, isUnmoved, isEqual, isLeftOver]) {
    for (const index of items.keys()) {
      places[index] ??= [...unused].find((place) => fits(index, place));
      unused.delete(places[index] ?? -1);
    }
  }
  return places;
}

/** The items in their order, each under its place in the base. An added one comes under its content. */
function byOrigin(items: unknown[], base: unknown[]): Map<number | string, unknown> {
  const found = new Map<number | string, unknown>();
  for (const [index, place] of earlierPlaces(items, base).entries()) {
    let content = canonical(items[index]);
    while (found.has(content)) content += " again";
    found.set(place ?? content, items[index]);
  }
  return found;
}

/** An item that both have changed may be two different items. So that is a clash, as are two new orders. */
function combinedLists(base: unknown[], mine: unknown[], theirs: unknown[]): unknown[] {
  const [here, there] = [byOrigin(mine, base), byOrigin(theirs, base)];
  const isReordered = (side: typeof here) => {
    const places = [...side.keys()].map((origin) => (typeof origin === "number" ? origin : Infinity));
    return places.some((place, index) => place < (places[index - 1] ?? 0));
  };
  if (isReordered(here) && isReordered(there)) throw new Clash();
  const order = isReordered(here) ? [...here.keys(), ...there.keys()] : [...there.keys(), ...here.keys()];
  return [...new Set(order)].flatMap((origin) => {
    const earlier = typeof origin === "number" ? base[origin] : undefined;
    const changes = [here.get(origin), there.get(origin)].filter((each) => !isSame(each, earlier));
    if (changes.length === 2 && !isSame(changes[0], changes[1])) throw new Clash();
    return changes.length ? (changes[0] ?? []) : earlier;
  });
}

function combined(base: unknown, mine: unknown, theirs: unknown, key = ""): unknown {
  if (isSame(base, mine)) return theirs;
  if (isSame(base, theirs) || isSame(mine, theirs) || key === "position") return mine;
  if ([base, mine, theirs].every(isListOfSettings)) return combinedLists(asList(base), asList(mine), asList(theirs));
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
