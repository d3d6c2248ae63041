/** People see and type a node's name. An expression stores its id, so that renaming breaks nothing. */

import type { Config, NodeTypes, RunProblem, Workflow, WorkflowNode } from "../api/types";
import { asConfig, fieldsOf, type Schema } from "../settings/schema";
import { nodeById, renamedIn, titleOf, withNode, without } from "./graph";
import { isSame } from "./merge";

const TAKEN = "trigger user now today if else elif endif for endfor in is not and or set true false none loop range";

const hasRandomId = ({ id, type }: WorkflowNode) => id.startsWith(type) && /^_[a-z0-9]{4}$/.test(id.slice(type.length));
const isNamed = (node: WorkflowNode) => !!node.label || hasRandomId(node);

/** By id, for the nodes that an expression can read. */
export function namesOf(workflow: Workflow, types: NodeTypes): Map<string, string> {
  const taken = new Set([...TAKEN.split(" "), "True", "False", "None", ...workflow.nodes.map((node) => node.id)]);
  const names = new Map<string, string>();
  for (const node of workflow.nodes.filter((each) => isNamed(each) && types.get(each.type)?.outputs.length)) {
    const words = titleOf(node, types).match(/[\p{L}\p{N}]+/gu) ?? ["node"];
    const stem = words.join("_").replace(/^(?=\p{N})/u, "_");
    let name = stem;
    for (let copy = 2; name !== node.id && taken.has(name); copy++) name = `${stem}_${copy}`;
    taken.add(name);
    names.set(node.id, name);
  }
  return names;
}

/** Numbers those of these nodes whose title another node has. */
export function withOwnTitles(workflow: Workflow, types: NodeTypes, nodes: WorkflowNode[]): Workflow {
  return nodes.reduce((before, { id }) => {
    const taken = new Set(before.nodes.filter((other) => other.id !== id).map((other) => titleOf(other, types)));
    const node = nodeById(before, id);
    const title = titleOf(node, types);
    // A tool's own name is its title, and validation asks for another.
    if (!taken.has(title) || (!node?.label && node?.config?.name)) return before;
    const stem = title.replace(/ \d+$/, "");
    let number = 2;
    while (taken.has(`${stem} ${number}`)) number++;
    return withNode(before, id, { label: `${stem} ${number}` });
  }, workflow);
}

export const inverted = (names: Map<string, string>) => new Map([...names].map(([id, name]) => [name, id]));

function renamedInSettings(config: Config, schema: Schema, names: Map<string, string>): Config {
  const changes = fieldsOf(schema).flatMap(({ key, hint, items }) => {
    const value = config[key];
    if (hint.widget === "template" && typeof value === "string") return [[key, renamedIn(value, names)]];
    if (!items?.properties || !Array.isArray(value)) return [];
    return [[key, value.map((item) => renamedInSettings(asConfig(item), items, names))]];
  });
  return { ...config, ...Object.fromEntries(changes) };
}

function withRenamed(workflow: Workflow, types: NodeTypes, names: Map<string, string>): Workflow {
  const nodes = workflow.nodes.map((node) =>
    node.config ? { ...node, config: renamedInSettings(node.config, types.get(node.type)?.config ?? {}, names) } : node,
  );
  return isSame(nodes, workflow.nodes) ? workflow : { ...workflow, nodes };
}

/** Expressions that read a removed node keep its name, so that their error names it. */
export function removed(workflow: Workflow, types: NodeTypes, ids: ReadonlySet<string>): Workflow {
  const gone = [...namesOf(workflow, types)].filter(([id]) => ids.has(id));
  return withRenamed(without(workflow, ids), types, new Map(gone));
}

/** Expressions that hold a name are tied to the node that has it, by default now. */
export const linked = (workflow: Workflow, types: NodeTypes, names = namesOf(workflow, types)) =>
  withRenamed(workflow, types, inverted(names));

/** A problem's message with nodes by their titles, and without the keys that only a workflow file has. */
export function problemMessage(problem: RunProblem, workflow: Workflow, types: NodeTypes): string {
  let message = problem.message;
  for (const key of problem.mentioned_keys ?? []) message = message.replaceAll(` ('${key}')`, "");
  for (const id of problem.mentioned_nodes ?? []) {
    const node = nodeById(workflow, id);
    if (node && isNamed(node)) message = message.replaceAll(`'${id}'`, () => `“${titleOf(node, types)}”`);
  }
  return message;
}

/** The same behind the titles of its node and setting, for a problem that is shown away from its node. */
export function problemWithPlace(problem: RunProblem, workflow: Workflow, types: NodeTypes): string {
  const node = nodeById(workflow, problem.node ?? undefined);
  const key = problem.setting?.split(/[.[]/)[0];
  const field = fieldsOf(types.get(node?.type ?? "")?.config ?? {}).find((each) => each.key === key);
  const place = [node ? titleOf(node, types) : problem.node, field?.title ?? problem.setting].filter(Boolean);
  const message = problemMessage(problem, workflow, types);
  return place.length ? `${place.join(", ")}: ${message}` : message;
}
