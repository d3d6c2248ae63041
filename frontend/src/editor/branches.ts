/** The ports of a node that chooses one way on, such as a switch. */

import type { Config, NodeType, NodeTypes, Workflow, WorkflowNode } from "../api/types";
import { asConfig, asList } from "../settings/schema";
import { edgesOf, nodeById, withConfig } from "./graph";
import { earlierPlaces } from "./merge";

const nameOf = (rule: unknown) => String(asConfig(rule).port ?? "").trim();

/** Empty for a node that does not branch. */
export function branchesOf(node: WorkflowNode | undefined, type: NodeType | undefined): string[] {
  if (!node || !type?.branches) return [];
  const named = asList(node.config?.[type.branches]).flatMap((rule) => nameOf(rule) || []);
  return [...new Set([...named, ...type.outputs.map((port) => port.name)])];
}

/** The ports that edges leave by, though no rule names them any more. */
export function lostBranches(workflow: Workflow, types: NodeTypes, id: string): string[] {
  const node = nodeById(workflow, id);
  const branches = branchesOf(node, types.get(node?.type ?? ""));
  const used = edgesOf(workflow).flatMap((edge) => (edge.source === id ? (edge.port ?? "output") : []));
  return branches.length ? [...new Set(used)].filter((port) => !branches.includes(port)) : [];
}

/** Where a rule's edges wait while its name is blank or another branch's, as it may be half-way through typing it. */
const waitingPort = (index: number) => `(rule ${index + 1})`;

/** An edge goes with its rule: to the rule's new name, and away when the rule is removed. */
export function withSettings(workflow: Workflow, types: NodeTypes, id: string, config: Config): Workflow {
  const changed = withConfig(workflow, id, config);
  const node = nodeById(workflow, id);
  const type = types.get(node?.type ?? "");
  if (!type?.branches) return changed;
  const [before, after] = [asList(node?.config?.[type.branches]), asList(config[type.branches])];
  const origins = earlierPlaces(after, before);
  const waiting = lostBranches(workflow, types, id);
  const rules = before.map((rule, index) => {
    const place = origins.indexOf(index);
    const port = waiting.includes(waitingPort(index)) ? waitingPort(index) : nameOf(rule);
    return { port, place, name: nameOf(after[place]) };
  });
  const kept = rules.flatMap(({ port, name }) => (port === name ? name : []));
  const taken = new Set(["", ...kept, ...type.outputs.map((port) => port.name)]);

  const moves = new Map<string | undefined, string | undefined>();
  for (const { port, place, name } of rules.filter((rule) => !taken.has(rule.port))) {
    moves.set(port, place < 0 ? undefined : taken.has(name) ? waitingPort(place) : name);
    taken.add(name);
  }
  const edges = edgesOf(changed).flatMap((edge) => {
    if (edge.source !== id || !moves.has(edge.port)) return edge;
    return moves.get(edge.port) ? { ...edge, port: moves.get(edge.port) } : [];
  });
  return { ...changed, edges };
}
