import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { sourcesOf } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { testTool, useListedTools } from "./listedTools";
import { LinesField } from "./plainFields";
import { asList, type WidgetProps } from "./schema";
import { causeOf } from "./ToolTest";

const toggled = <T,>(names: T[], name: T) =>
  names.includes(name) ? names.filter((each) => each !== name) : [...names, name];

/** A choice among the tools that are wired, and for `all_tools` the node's own too. */
export function ToolsField({ field, value, onChange, input, node }: WidgetProps) {
  const { tools } = useCheck();
  const listed = useListedTools();
  const owners = [...sourcesOf(useWorkflow(), node.id, "tool"), ...(field.hint.widget === "all_tools" ? [node] : [])];
  // Unless its settings name them, only a server itself knows its tools.
  const servers = owners.filter((owner) => tools[owner.id]?.length === 0);
  const available = [
    ...new Set(owners.flatMap((owner) => (servers.includes(owner) ? listed(owner) : tools[owner.id]) ?? [])),
  ];
  const isIncomplete = servers.some((server) => !listed(server));
  const isAll = field.isNullable && value == null;
  const chosen = isAll ? available : asList(value).map(String);
  const ask = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async () =>
      (await Promise.all(servers.map((server) => testTool(server)))).flatMap((trial) =>
        trial.tools.map((tool) => tool.name),
      ),
  });

  function toggle(name: string) {
    if (!isAll || !servers.length) return onChange(toggled(chosen, name));
    // "All but this one" has to name every other, so the servers are asked what they have now.
    const fixed = owners.flatMap((owner) => tools[owner.id] ?? []);
    ask.mutate(undefined, {
      onSuccess: (theirs) => onChange([...new Set([...fixed, ...theirs])].filter((each) => each !== name)),
    });
  }

  return (
    <div
      role="group"
      aria-labelledby={input["aria-labelledby"]}
      aria-busy={ask.isPending}
      className="flex flex-wrap items-center gap-1.5"
    >
      {field.isNullable && (
        <Chip checked={isAll} onChange={() => onChange(isAll ? [] : undefined)}>
          All connected tools
        </Chip>
      )}
      <ToolChips available={available} chosen={chosen} isComplete={!isIncomplete} onToggle={toggle} />
      {(isIncomplete || ask.isPending) && (
        <button className="py-1 text-xs text-muted underline" disabled={ask.isPending} onClick={() => ask.mutate()}>
          {ask.isPending ? "Asking the MCP server…" : "Show the MCP server's tools"}
        </button>
      )}
      {!available.length && !isIncomplete && <span className="text-xs text-muted">No tool is connected yet.</span>}
      {ask.error && <p className="w-full text-xs font-medium wrap-anywhere text-bad">{causeOf(ask.error)}</p>}
    </div>
  );
}

/** A choice among a node's own tools. Until a server has been tested, its tools are typed. */
export function OwnToolsField(props: WidgetProps) {
  const named = useCheck().tools[props.node.id];
  const listed = useListedTools()(props.node);
  // An MCP server's settings name only the tools that it offers, and it may have more.
  const isServer = props.node.type === "mcp_server" || !named?.length;
  const available = isServer ? listed : named;
  const chosen = asList(props.value).map(String);
  if (!available) return <LinesField {...props} />;
  const missing = chosen.filter((name) => !available.includes(name));
  const toggle = (name: string) => {
    const names = toggled(chosen, name);
    props.onChange(names.length ? names : undefined);
  };
  return (
    <div role="group" aria-labelledby={props.input["aria-labelledby"]} className="flex flex-wrap gap-1.5">
      <ToolChips available={available} chosen={chosen} isComplete onToggle={toggle} />
      {isServer && missing.length > 0 && (
        <p className="w-full text-xs font-medium wrap-anywhere text-bad">
          The server has no tool named {missing.join(" or ")}. Untick it.
        </p>
      )}
    </div>
  );
}

function ToolChips(props: {
  available: string[];
  chosen: string[];
  isComplete: boolean;
  onToggle: (name: string) => void;
}) {
  const { available, chosen, isComplete, onToggle } = props;
  return [...new Set([...available, ...chosen])].map((name) => (
    <Chip key={name} checked={chosen.includes(name)} onChange={() => onToggle(name)}>
      <span className={`truncate font-mono ${isComplete && !available.includes(name) ? "line-through" : ""}`}>
        {name}
      </span>
    </Chip>
  ));
}

/** Any number of a fixed set of values. */
export function ChoicesField({ field, value, onChange, input }: WidgetProps) {
  const chosen = asList(value);
  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="flex flex-wrap gap-1.5">
      {field.items?.enum?.map((option) => (
        <Chip key={String(option)} checked={chosen.includes(option)} onChange={() => onChange(toggled(chosen, option))}>
          {String(option)}
        </Chip>
      ))}
    </div>
  );
}

function Chip({ checked, onChange, children }: { checked: boolean; onChange: () => void; children: ReactNode }) {
  return (
    <label className="flex h-7 max-w-full cursor-pointer items-center gap-1.5 rounded-lg border px-2 text-xs hover:border-edge has-checked:border-accent has-checked:bg-brand/10">
      <input type="checkbox" className="accent-brand" checked={checked} onChange={onChange} />
      {children}
    </label>
  );
}
