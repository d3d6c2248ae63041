/** The ports of a node that chooses one way on, such as a switch. */

import type { Config, NodeType, NodeTypes, Workflow, WorkflowEdge, WorkflowNode } from "../api/types";
import { asConfig, asList } from "../settings/schema";
import { edgesOf, nodeById, withConfig } from "./graph";

/** The port that each rule names. A rule that was never given a name has undefined. */
const portsIn = (node: WorkflowNode | undefined, setting: string) =>
  asList(node?.config?.[setting]).map((rule) => asConfig(rule).port?.toString().trim());

/** Empty for a node that does not branch. */
export function branchesOf(node: WorkflowNode | undefined, type: NodeType | undefined): string[] {
  if (!node || !type?.branches) return [];
  const named = portsIn(node, type.branches).flatMap((port) => port || []);
  return [...new Set([...named, ...type.outputs.map((port) => port.name)])];
}

/** The ports that edges leave by, though no rule names them any more. */
export function lostBranches(workflow: Workflow, types: NodeTypes, id: string): string[] {
  const node = nodeById(workflow, id);
  const branches = branchesOf(node, types.get(node?.type ?? ""));
  const used = edgesOf(workflow).flatMap((edge) => (edge.source === id ? (edge.port ?? "output") : []));
  return branches.length ? [...new Set(used)].filter((port) => !branches.includes(port)) : [];
}

/** An edge goes with its rule: to the rule's new name, and away when the rule is removed. */
export function withSettings(workflow: Workflow, types: NodeTypes, id: string, config: Config): Workflow {
  const changed = withConfig(workflow, id, config);
  const type = types.get(nodeById(workflow, id)?.type ?? "");
  if (!type?.branches) return changed;
  const before = portsIn(nodeById(workflow, id), type.branches);
  const after = portsIn(nodeById(changed, id), type.branches);
  const lost = lostBranches(changed, types, id);
  const leavesBy = (ports: string[], edge: WorkflowEdge) => edge.source === id && ports.includes(edge.port ?? "output");

  if (after.length < before.length) {
    // The edges of a rule whose name is blank are waiting for its new name.
    const gone = after.includes("") ? lost.filter((port) => before.includes(port)) : lost;
    return { ...changed, edges: edgesOf(changed).filter((edge) => !leavesBy(gone, edge)) };
  }
  const place = before.findIndex((port, index) => port !== after[index]);
  const [old, name] = [before[place], after[place]];
  if (old === undefined || !name || branchesOf(nodeById(workflow, id), type).includes(name)) return changed;
  // While it was typed, the name may have been blank or another branch's, and its edges kept the last name of its own.
  const wasItsOwn = old !== "" && !branchesOf(nodeById(changed, id), type).includes(old);
  const own = wasItsOwn ? [old] : lost.length === 1 ? lost : [];
  return { ...changed, edges: edgesOf(changed).map((edge) => (leavesBy(own, edge) ? { ...edge, port: name } : edge)) };
}
