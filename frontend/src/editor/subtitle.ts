import type { NodeType, WorkflowNode } from "../api/types";
import { fieldsOf, isShown } from "../settings/schema";
import { sentence } from "../ui/format";

/** The plural is not always the title's last word, as in "files to send". */
const countOf = (count: number, title: string) => `${count}\u00a0${count === 1 ? title.replace(/s\b/, "") : title}`;

/** What a node's card says of its settings. */
export function subtitle({ config = {}, label }: WorkflowNode, type: NodeType): string {
  if (type.kind === "model")
    return type.type === "scripted_model" ? "Not a real model" : String(config.model || "No model chosen");
  const fields = fieldsOf(type.config);
  const shown = fields.filter((field) => isShown(field, fields, config));
  const inUse = shown.flatMap(({ key, title, hint, items }) => {
    const value = config[key];
    const isCounted = !hint.widget || hint.widget === "operations";
    if (hint.advanced || !isCounted || (hint.grants && Array.isArray(value))) return [];
    if (Array.isArray(value) && items?.enum) return value.map(String);
    if (Array.isArray(value) && value.length) return countOf(value.length, title.toLowerCase());
    return value === true ? title.toLowerCase() : [];
  });
  if (inUse.length) return sentence(inUse.join(", "));
  // Under a name of its own, nothing else on the card says what type of node it is.
  if (label && label !== type.title) return type.title;
  return sentence(type.handles.length ? "agent" : type.kind);
}
