/** Changes to a workflow, as pure functions. */

import type { Config, NodeType, NodeTypes, Workflow, WorkflowEdge, WorkflowNode } from "../api/types";

export interface Point {
  x: number;
  y: number;
}

export interface Fragment {
  nodes: WorkflowNode[];
  edges?: WorkflowEdge[];
}

export const edgesOf = (workflow: Fragment) => workflow.edges ?? [];
export const edgeId = (edge: WorkflowEdge) =>
  `${edge.source}/${edge.target}/${edge.label ?? ""}/${edge.port ?? "output"}`;
export const nodeById = (workflow: Workflow, id: string | undefined) => workflow.nodes.find((node) => node.id === id);

/** The selected ids that the workflow has. A removed node's stays selected, so that an undo shows its settings again. */
export function selectionOf({ workflow, selected }: { workflow: Workflow; selected: ReadonlySet<string> }): string[] {
  return [...workflow.nodes.map((node) => node.id), ...edgesOf(workflow).map(edgeId)].filter((id) => selected.has(id));
}

/** A tool that was given a name goes by it, as it does in approvals. */
export function titleOf(node: WorkflowNode | undefined, types: NodeTypes): string {
  if (!node) return "";
  const type = types.get(node.type);
  const name = type?.outputs.length === 0 && node.config?.name;
  return node.label || (typeof name === "string" && name.trim()) || (type?.title ?? node.type);
}

export function sourcesOf(workflow: Workflow, id: string, label = ""): WorkflowNode[] {
  return edgesOf(workflow)
    .filter((edge) => edge.target === id && (edge.label ?? "") === label)
    .flatMap((edge) => nodeById(workflow, edge.source) ?? []);
}

/** The nodes that run before this one, the nearest first. */
export function upstreamOf(workflow: Workflow, id: string): WorkflowNode[] {
  const found = new Set(sourcesOf(workflow, id));
  for (const node of found) sourcesOf(workflow, node.id).forEach((earlier) => found.add(earlier));
  return [...found];
}

/** Random, because a node's id names its memory: a new node must not inherit a deleted one's. */
function freshId(type: string, taken: Set<string>): string {
  for (;;) {
    const id = `${type.replace(/\W/g, "_")}_${Math.random().toString(36).slice(2, 6).padEnd(4, "0")}`;
    if (!taken.has(id)) return id;
  }
}

export function newNode(workflow: Workflow, type: NodeType, position: Point, config: Config = {}): WorkflowNode {
  const id = freshId(type.type, new Set(workflow.nodes.map((node) => node.id)));
  return { id, type: type.type, version: type.version, position: rounded(position), config };
}

export const rounded = ({ x, y }: Point): Point => ({ x: Math.round(x), y: Math.round(y) });

export function withNode(workflow: Workflow, id: string, change: Partial<WorkflowNode>): Workflow {
  return { ...workflow, nodes: workflow.nodes.map((node) => (node.id === id ? { ...node, ...change } : node)) };
}

export function withConfig(workflow: Workflow, id: string, config: Config): Workflow {
  return withNode(workflow, id, {
    config: Object.fromEntries(Object.entries(config).filter(([, v]) => v !== undefined)),
  });
}

/** Removes nodes and edges by id, and the edges that the nodes leave loose. */
export function without(workflow: Workflow, ids: ReadonlySet<string>): Workflow {
  return {
    ...workflow,
    nodes: workflow.nodes.filter((node) => !ids.has(node.id)),
    edges: edgesOf(workflow).filter((edge) => ![edge.source, edge.target, edgeId(edge)].some((id) => ids.has(id))),
  };
}

export function fragmentOf(workflow: Workflow, ids: ReadonlySet<string>): Fragment {
  return {
    nodes: workflow.nodes.filter((node) => ids.has(node.id)),
    edges: edgesOf(workflow).filter((edge) => ids.has(edge.source) && ids.has(edge.target)),
  };
}

/** Only inside expressions, and there not in quotes, and not after a dot or a bar. */
export const renamedIn = (text: string, names: ReadonlyMap<string, string>) =>
  text.replace(/\{[{%].*?[}%]\}/gs, (tag) =>
    tag.replace(/'[^']*'|"[^"]*"|(?:[.|]\s*)?[\p{L}\p{N}_]+/gu, (word) => names.get(word) ?? word),
  );

/** A copy to paste: new ids, also where its expressions name one another, and a place that is not taken. */
export function copyOf(fragment: Fragment, workflow: Workflow): Fragment {
  const taken = new Set(workflow.nodes.map((node) => node.id));
  const ids = new Map<string, string>();
  for (const node of fragment.nodes) {
    const id = freshId(node.type, taken);
    ids.set(node.id, id);
    taken.add(id);
  }
  const renamed = (_key: string, value: unknown) => (typeof value === "string" ? renamedIn(value, ids) : value);
  const moved = (node: WorkflowNode, by: number) => ({
    x: (node.position?.x ?? 0) + by,
    y: (node.position?.y ?? 0) + by,
  });
  const places = new Set(workflow.nodes.map((node) => JSON.stringify(moved(node, 0))));
  let offset = 40;
  while (fragment.nodes.some((node) => places.has(JSON.stringify(moved(node, offset))))) offset += 40;
  const idOf = (id: string) => ids.get(id) ?? id;
  return {
    nodes: fragment.nodes.map((node) => ({
      ...node,
      id: idOf(node.id),
      position: moved(node, offset),
      config: JSON.parse(JSON.stringify(node.config ?? {}), renamed) as Config,
    })),
    edges: edgesOf(fragment).map((edge) => ({ ...edge, source: idOf(edge.source), target: idOf(edge.target) })),
  };
}

export function merged(workflow: Workflow, fragment: Fragment): Workflow {
  return {
    ...workflow,
    nodes: [...workflow.nodes, ...fragment.nodes],
    edges: [...edgesOf(workflow), ...edgesOf(fragment)],
  };
}
