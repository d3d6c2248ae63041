import type { NodeType, WorkflowNode } from "../api/types";
import { fieldsOf } from "../settings/schema";
import { sentence } from "../ui/format";

/** The plural is not always the title's last word, as in "files to send". */
const countOf = (count: number, title: string) => `${count}\u00a0${count === 1 ? title.replace(/s\b/, "") : title}`;

/** What a node's card says of its settings. */
export function subtitle({ config = {} }: WorkflowNode, type: NodeType): string {
  if (type.kind === "model")
    return type.type === "scripted_model" ? "Not a real model" : String(config.model || "No model chosen");
  const inUse = fieldsOf(type.config).flatMap(({ key, title, hint }) => {
    const value = config[key];
    const isCounted = !hint.widget || hint.widget === "operations";
    if (hint.advanced || !isCounted || (hint.grants && Array.isArray(value))) return [];
    if (Array.isArray(value) && value.length) return countOf(value.length, title.toLowerCase());
    return value === true ? title.toLowerCase() : [];
  });
  return sentence(inUse.join(", ") || (type.handles.length ? "agent" : type.kind));
}
