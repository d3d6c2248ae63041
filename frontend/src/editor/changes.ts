/** What differs between two versions of a workflow, in a person's terms. */

import { stringify } from "yaml";
import type { Config, NodeTypes, Workflow, WorkflowEdge, WorkflowNode } from "../api/types";
import { fieldsOf } from "../settings/schema";
import { edgeId, edgesOf, nodeById, renamedIn, titleOf } from "./graph";
import { isSame } from "./merge";
import { namesOf } from "./names";

export interface Change {
  what: string;
  texts?: { before: string; after: string };
}

const OWN = {
  name: "Name",
  description: "Description",
  timezone: "Time zone",
  limits: "Daily limits",
  retention_days: "Erase idle conversations",
} as const;

function asText(value: unknown): string {
  if (value == null || isSame(value, {})) return "";
  if (typeof value === "boolean") return value ? "On" : "Off";
  if (Array.isArray(value) && value.every((each) => typeof each === "string")) return value.join("\n");
  return typeof value === "string" ? value : stringify(value, { lineWidth: 0 });
}

export function changesBetween(before: Workflow, after: Workflow, types: NodeTypes): Change[] {
  const names = new Map([...namesOf(before, types), ...namesOf(after, types)]);
  const shown = (value: unknown) => renamedIn(asText(value), names);
  const changed = (what: string, old: unknown, now: unknown): Change[] =>
    isSame(old ?? "", now ?? "") ? [] : [{ what, texts: { before: shown(old), after: shown(now) } }];
  const title = (id: string) => titleOf(nodeById(after, id) ?? nodeById(before, id), types);

  function ofNode(old: WorkflowNode, now: WorkflowNode): Change[] {
    const fields = fieldsOf(types.get(now.type)?.config ?? {});
    const [was, is]: [Config, Config] = [old.config ?? {}, now.config ?? {}];
    const settings = Object.keys({ ...was, ...is }).flatMap((key) => {
      const field = fields.find((each) => each.key === key);
      return changed(`${title(now.id)}: ${field?.title ?? key}`, was[key] ?? field?.default, is[key] ?? field?.default);
    });
    return [...changed("A node's name", titleOf(old, types), titleOf(now, types)), ...settings];
  }

  const onlyIn = (one: Workflow, other: Workflow, verb: string, wiring: string): Change[] => {
    const others = new Set(edgesOf(other).map(edgeId));
    const isBetweenKept = (edge: WorkflowEdge) => nodeById(other, edge.source) && nodeById(other, edge.target);
    return [
      ...one.nodes.filter((node) => !nodeById(other, node.id)).map((node) => `${verb} ${title(node.id)}`),
      ...edgesOf(one)
        .filter((edge) => !others.has(edgeId(edge)) && isBetweenKept(edge))
        .map((edge) => `${wiring} ${title(edge.source)} and ${title(edge.target)}`),
    ].map((what) => ({ what }));
  };

  // A model is given its inputs and tools in this order.
  const order = (one: Workflow, other: Workflow) => {
    const others = new Set(edgesOf(other).map(edgeId));
    return edgesOf(one)
      .map(edgeId)
      .filter((id) => others.has(id));
  };
  const isReordered = !isSame(order(before, after), order(after, before));

  return [
    ...(Object.keys(OWN) as (keyof typeof OWN)[]).flatMap((key) => changed(OWN[key], before[key], after[key])),
    ...onlyIn(before, after, "Removed", "Disconnected"),
    ...onlyIn(after, before, "Added", "Connected"),
    ...(isReordered ? [{ what: "The order of the connections" }] : []),
    ...after.nodes.flatMap((now) => before.nodes.filter((old) => old.id === now.id).flatMap((old) => ofNode(old, now))),
  ];
}
