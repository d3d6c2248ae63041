import type { ReactNode } from "react";
import { sourcesOf } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { asList, type WidgetProps } from "./schema";

/** A choice among the tools that are wired, and for `all_tools` the node's own too. */
export function ToolsField({ field, value, onChange, input, node }: WidgetProps) {
  const { tools } = useCheck();
  const owners = [...sourcesOf(useWorkflow(), node.id, "tool"), ...(field.hint.widget === "all_tools" ? [node] : [])];
  const available = [...new Set(owners.flatMap((owner) => tools[owner.id] ?? []))];
  const isAll = field.isNullable && value == null;
  const chosen = isAll ? available : asList(value).map(String);
  const toggle = (name: string) =>
    onChange(chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name]);

  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="flex flex-wrap items-center gap-1.5">
      {field.isNullable && (
        <Chip checked={isAll} onChange={() => onChange(isAll ? [] : undefined)}>
          All wired tools
        </Chip>
      )}
      {[...new Set([...available, ...chosen])].map((name) => (
        <Chip key={name} checked={chosen.includes(name)} onChange={() => toggle(name)}>
          <span className={`font-mono ${available.includes(name) ? "" : "line-through"}`}>{name}</span>
        </Chip>
      ))}
      {!available.length && <span className="text-xs text-muted">No tool is wired yet.</span>}
    </div>
  );
}

function Chip({ checked, onChange, children }: { checked: boolean; onChange: () => void; children: ReactNode }) {
  return (
    <label className="flex h-7 cursor-pointer items-center gap-1.5 rounded-lg border px-2 text-xs hover:border-edge has-checked:border-accent has-checked:bg-brand/10">
      <input type="checkbox" className="accent-brand" checked={checked} onChange={onChange} />
      {children}
    </label>
  );
}
