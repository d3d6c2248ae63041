import { useRef } from "react";
import { flushSync } from "react-dom";
import type { Config } from "../api/types";
import { newRow, useRows, type Row } from "../settings/rows";
import { asConfig, asList, type WidgetProps } from "../settings/schema";
import { Button, IconButton } from "../ui/Button";
import { RuleForm } from "./RuleForm";
import { useAgentTools } from "./useAgentTools";

type RuleRow = Row<Config>;

/** An agent's tool rules, in the order in which they are tried. */
export function RulesField({ field, value, onChange, input, node, path }: WidgetProps) {
  const { tools, isIncomplete, ask } = useAgentTools(node);
  const addButton = useRef<HTMLButtonElement>(null);
  const [rows, change] = useRows(asList(value).map(asConfig), (rules) => onChange(rules.length ? rules : undefined));
  const others = (row: RuleRow) => rows.filter((each) => each !== row);

  function move(row: RuleRow, place: number, arrow: HTMLButtonElement) {
    flushSync(() => change(others(row).toSpliced(place, 0, row)));
    // At either end, the arrow that was pressed is off, and cannot keep the focus.
    (arrow.disabled ? arrow.parentElement?.querySelector<HTMLElement>("button:enabled") : arrow)?.focus();
  }

  function remove(row: RuleRow) {
    change(others(row));
    addButton.current?.focus({ preventScroll: true });
  }

  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {rows.map((row, index) => (
        <div key={row.id} role="group" aria-label={`Rule ${index + 1}`} className="rounded-lg border">
          <div className="flex items-center py-1 pr-1 pl-3">
            <span className="heading flex-1">Rule {index + 1}</span>
            <IconButton
              icon="send"
              label="Move up"
              disabled={index === 0}
              onClick={(event) => move(row, index - 1, event.currentTarget)}
            />
            <IconButton
              icon="send"
              label="Move down"
              className="rotate-180"
              disabled={row === rows.at(-1)}
              onClick={(event) => move(row, index + 1, event.currentTarget)}
            />
            <IconButton icon="trash" label="Remove this rule" onClick={() => remove(row)} />
          </div>
          <RuleForm
            schema={field.items ?? {}}
            rule={row.item}
            tools={tools}
            node={node}
            path={`${path}[${index}]`}
            onChange={(item) => change(rows.with(index, { ...row, item }))}
          />
        </div>
      ))}
      <div className="flex flex-wrap items-center justify-between gap-2">
        <Button ref={addButton} icon="add" onClick={() => change([...rows, newRow({ action: "ask" })])}>
          Add a rule
        </Button>
        {isIncomplete && rows.length > 0 && (
          <button className="py-1 text-xs text-muted underline" disabled={ask.isPending} onClick={() => ask.mutate()}>
            {ask.isPending ? "Asking the MCP server…" : "Show the MCP server's tools"}
          </button>
        )}
      </div>
    </div>
  );
}
