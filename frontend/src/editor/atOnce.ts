/** The settings that act at once, such as being public. Undo, redo and paste leave them as they are. */

import type { Config, NodeTypes, Workflow, WorkflowNode } from "../api/types";
import { nodeById } from "./graph";
import { isSame } from "./merge";

const OF_WORKFLOW = ["active", "paused", "limits"] as const;

/** By node id: what the live version has. */
export type LiveAccess = Record<string, Config>;

/** The same object, if those keys already have the source's values. */
function withValuesOf<T extends object>(target: T, source: T, keys: readonly (keyof T)[]): T {
  if (keys.every((key) => isSame(target[key], source[key] ?? undefined))) return target;
  const others = Object.entries(target).filter(([key]) => !keys.includes(key as keyof T));
  const taken = keys.flatMap((key) => (source[key] == null ? [] : [[key, source[key]]]));
  return Object.fromEntries([...others, ...taken]) as T;
}

/** A node that neither the draft nor the live version has keeps its own settings, but gets no public page. */
export function withAtOnceOf(current: Workflow, workflow: Workflow, types: NodeTypes, live: LiveAccess = {}): Workflow {
  function fitted(node: WorkflowNode): WorkflowNode {
    const keys = types.get(node.type)?.acts_at_once ?? [];
    if (!keys.length) return node;
    const own = node.config ?? {};
    const present = nodeById(current, node.id);
    const source = present ? (present.config ?? {}) : (live[node.id] ?? { ...own, public: undefined });
    const config = withValuesOf(own, source, keys);
    return config === own ? node : { ...node, config };
  }
  const nodes = workflow.nodes.map(fitted);
  const isUnchanged = nodes.every((node, index) => node === workflow.nodes[index]);
  return withValuesOf(isUnchanged ? workflow : { ...workflow, nodes }, current, OF_WORKFLOW);
}

const withAllConfigs = (workflow: Workflow) => ({
  ...workflow,
  nodes: workflow.nodes.map((node) => ({ config: {}, ...node })),
});

export function differOnlyAtOnce(before: Workflow, after: Workflow, types: NodeTypes): boolean {
  const rest = withAtOnceOf(before, after, types);
  return rest !== after && isSame(withAllConfigs(rest), withAllConfigs(before));
}
