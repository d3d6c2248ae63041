/** The ports of a node that chooses one way on, such as a switch. */

import type { Config, NodeType, NodeTypes, Workflow, WorkflowNode } from "../api/types";
import { asConfig, asList } from "../settings/schema";
import { edgesOf, nodeById, withConfig } from "./graph";

/** Empty for a node that does not branch. */
export function branchesOf(node: WorkflowNode | undefined, type: NodeType | undefined): string[] {
  if (!node || !type?.branches) return [];
  const named = asList(node.config?.[type.branches]).map((rule) => String(asConfig(rule).port ?? "").trim());
  return [...new Set([...named.filter(Boolean), ...type.outputs.map((port) => port.name)])];
}

/** The ports that edges leave by, though no rule names them any more. */
export function lostBranches(workflow: Workflow, types: NodeTypes, id: string): string[] {
  const node = nodeById(workflow, id);
  const branches = branchesOf(node, types.get(node?.type ?? ""));
  const used = edgesOf(workflow).flatMap((edge) => (edge.source === id ? (edge.port ?? "output") : []));
  return branches.length ? [...new Set(used)].filter((port) => !branches.includes(port)) : [];
}

/** When a branch is renamed, its edges go with it. */
export function withSettings(workflow: Workflow, types: NodeTypes, id: string, config: Config): Workflow {
  const [before, changed] = [nodeById(workflow, id), withConfig(workflow, id, config)];
  const type = types.get(before?.type ?? "");
  const fresh = branchesOf(nodeById(changed, id), type).filter((port) => !branchesOf(before, type).includes(port));
  const lost = lostBranches(changed, types, id);
  if (fresh.length !== 1 || lost.length !== 1) return changed;
  const edges = edgesOf(changed).map((edge) =>
    edge.source === id && edge.port === lost[0] ? { ...edge, port: fresh[0] } : edge,
  );
  return { ...changed, edges };
}
