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
  // An MCP server's tools are known here only once its own settings list them.
  const hasUnlisted = owners.some((owner) => tools[owner.id]?.length === 0);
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
      {hasUnlisted && (
        <span className="text-xs text-muted">To choose among a server's tools, list them in its settings.</span>
      )}
      {!available.length && !hasUnlisted && <span className="text-xs text-muted">No tool is wired yet.</span>}
    </div>
  );
}

/** Any number of a fixed set of values. */
export function ChoicesField({ field, value, onChange, input }: WidgetProps) {
  const chosen = asList(value);
  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="flex flex-wrap gap-1.5">
      {field.items?.enum?.map((option) => (
        <Chip
          key={String(option)}
          checked={chosen.includes(option)}
          onChange={() =>
            onChange(chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen, option])
          }
        >
          {String(option)}
        </Chip>
      ))}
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
