import { Graph, layout } from "@dagrejs/dagre";
import type { NodeTypes, Workflow, WorkflowNode } from "../api/types";
import { branchesOf } from "./branches";
import { edgesOf, nodeById, rounded, sourcesOf, type Point } from "./graph";

const GAP = 20;
const CARD = 68;
const BRANCH = 28;
/** Between triggers. It leaves room for the foot of a card, which can tell of a problem. */
const TRIGGER_GAP = 100;
/** From the top of a step to the top of the parts below it. */
export const DROP = 215;

export const widthOf = (node: { type: string }, types: NodeTypes) => types.get(node.type)?.look.width ?? 200;

/** What follows a node's branches stands in their order, so that no wires cross. */
function orderAfter(node: WorkflowNode, workflow: Workflow, types: NodeTypes) {
  const leaving = edgesOf(workflow).filter((edge) => edge.source === node.id);
  const targets = branchesOf(node, types.get(node.type)).flatMap((port) =>
    leaving.flatMap((edge) => (edge.port === port ? edge.target : [])),
  );
  const ordered = [...new Set(targets)];
  return ordered.flatMap((left, index) => ordered.slice(index + 1).map((right) => ({ left, right })));
}

/** Steps from left to right, each with its model and tools in rows below it. */
export function tidy(workflow: Workflow, types: NodeTypes): Workflow {
  const edges = edgesOf(workflow);
  const parts = new Set(edges.flatMap((edge) => (edge.label ? edge.source : [])));
  const unplaced = new Set(parts);
  const rowWidth = (row: WorkflowNode[]) => row.reduce((sum, node) => sum + widthOf(node, types) + GAP, -GAP);
  const graph = new Graph()
    .setGraph({ rankdir: "LR", ranksep: 70, nodesep: TRIGGER_GAP })
    .setDefaultEdgeLabel(() => ({}));

  const rows = new Map<string, WorkflowNode[]>();
  for (const node of workflow.nodes.filter((each) => !parts.has(each.id))) {
    const wired = (types.get(node.type)?.handles ?? []).flatMap((handle) => sourcesOf(workflow, node.id, handle.label));
    const own = wired.filter((part) => unplaced.delete(part.id));
    rows.set(node.id, own);
    const below = own.length ? DROP / 2 : BRANCH * branchesOf(node, types.get(node.type)).length;
    // Steps stand further apart, so that a row of parts can pass between them.
    const room = types.get(node.type)?.kind === "trigger" ? 0 : DROP - TRIGGER_GAP;
    graph.setNode(node.id, { width: widthOf(node, types), height: CARD + below + room });
  }
  for (const edge of edges) {
    if (graph.hasNode(edge.source) && graph.hasNode(edge.target)) graph.setEdge(edge.source, edge.target);
  }
  layout(graph, { constraints: workflow.nodes.flatMap((node) => orderAfter(node, workflow, types)) });

  /** Whether a node, so far below a row of parts, would touch it or its wires. */
  const isLevel = (id: string, offset: number) => {
    const type = types.get(nodeById(workflow, id)?.type ?? "");
    const isShort = type?.kind === "trigger" && !type.listens;
    return offset < 2 * CARD && -offset < (isShort ? CARD + 2 * GAP : 2 * CARD);
  };
  const positions = new Map<string, Point>();
  const rowEnds = new Map<number, number>();
  const placed = [...rows].map(([id, row]) => ({ id, row, box: graph.node(id) as Point & { width: number } }));
  for (const { id, row, box } of placed.sort((a, b) => a.box.x - b.box.x)) {
    positions.set(id, { x: box.x - box.width / 2, y: box.y });
    // A row is centred under its step, unless the row or a node before it is in the way.
    const beside = placed.filter((other) => other.box.x < box.x && isLevel(other.id, other.box.y - box.y - DROP));
    const taken = beside.map((other) => other.box.x + other.box.width / 2 + 3 * GAP);
    let x = Math.max(box.x - rowWidth(row) / 2, rowEnds.get(box.y) ?? -Infinity, ...taken);
    for (const part of row) {
      positions.set(part.id, { x, y: box.y + DROP });
      x += widthOf(part, types) + GAP;
      rowEnds.set(box.y, x + GAP);
    }
  }
  const nodes = workflow.nodes.map((node, index) => ({
    ...node,
    position: rounded(positions.get(node.id) ?? { x: index * GAP, y: -DROP }),
  }));
  return { ...workflow, nodes };
}

export const withPositions = (workflow: Workflow, types: NodeTypes) =>
  workflow.nodes.every((node) => node.position) ? workflow : tidy(workflow, types);

/** The wanted place, or the nearest one to its right, or above it, that no node covers. */
export function freePlace(workflow: Workflow, types: NodeTypes, wanted: Point, width: number, goesUp = false): Point {
  const isCovered = ({ x, y }: Point) =>
    workflow.nodes.some(
      (node) =>
        node.position &&
        Math.abs(node.position.y - y) < CARD * 2 &&
        x < node.position.x + widthOf(node, types) + GAP &&
        node.position.x < x + width + GAP,
    );
  const place = { ...wanted };
  while (isCovered(place)) {
    if (goesUp) place.y -= GAP;
    else place.x += GAP;
  }
  return place;
}
