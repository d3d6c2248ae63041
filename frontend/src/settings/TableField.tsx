import { useState } from "react";
import { isSame } from "../editor/merge";
import { Button, IconButton } from "../ui/Button";
import { FinishedInput } from "../ui/FinishedInput";
import { numberMistake } from "../ui/numbers";
import { DataField } from "./plainFields";
import { asConfig, isConfig, unfinished, unfinishedRows, unfinishedText, type WidgetProps } from "./schema";
import { tableFor, type Column, type Row, type Table } from "./tables";

const blank = (table: Table): Row => table.columns.map((column) => column.options?.[0] ?? "");

function mistakeIn(rows: Row[], { columns }: Table): string | undefined {
  const names = rows.map(([name = ""]) => name.trim());
  if (names.includes("")) return "One of these has no name. Give it one, or remove it.";
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) return `“${twice}” is here twice. Keep one.`;
  const numbers = rows.flatMap((row) => row.filter((_text, at) => columns[at]?.isNumber));
  const wrong = numbers.find((text) => numberMistake(text));
  return wrong && `“${wrong}”: ${numberMistake(wrong)}`;
}

/** Environment variables, headers, prices or output fields as rows, with YAML or JSON for what rows cannot hold. */
export function TableField(props: WidgetProps) {
  const { field, value, onChange, input } = props;
  const table = tableFor(field.hint.widget);
  const [draft, setDraft] = useState<{ rows: Row[]; saved: unknown }>();
  const [wantsText, setWantsText] = useState(false);
  const isReadable = value == null || (isConfig(value) && unfinishedText(value) === undefined);
  const isDraft = draft && isSame(draft.saved ?? {}, value ?? {});
  const rows = isDraft ? draft.rows : (unfinishedRows(value) ?? (isReadable ? table.read(asConfig(value)) : undefined));
  const filled = (all: Row[]) => all.filter((row) => !isSame(row, blank(table)));

  function change(changed: Row[]) {
    const used = filled(changed);
    const saved = mistakeIn(used, table) ? unfinished(used) : used.length ? table.write(used) : undefined;
    setDraft({ rows: changed, saved });
    onChange(saved);
  }

  if (wantsText || !rows) {
    return (
      <>
        <DataField
          {...props}
          onChange={(typed) => {
            setWantsText(true);
            onChange(typed);
          }}
        />
        {rows && (
          <button className="text-xs text-muted underline" onClick={() => setWantsText(false)}>
            Edit as a table
          </button>
        )}
      </>
    );
  }
  const mistake = mistakeIn(filled(rows), table);
  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {rows.map((row, index) => (
        <div key={index} className="flex items-start gap-1 rounded-lg border p-2">
          <div className="flex min-w-0 flex-1 flex-wrap gap-2">
            {table.columns.map((column, at) => (
              <Cell
                key={at}
                column={column}
                text={row[at] ?? ""}
                onChange={(text) => change(rows.with(index, row.with(at, text)))}
              />
            ))}
          </div>
          <IconButton
            icon="trash"
            label={`Remove ${row[0] || `this ${table.noun}`}`}
            className="mt-5"
            onClick={() => change(rows.toSpliced(index, 1))}
          />
        </div>
      ))}
      {mistake && <p className="text-xs font-medium text-bad">{mistake}</p>}
      <div className="flex items-center justify-between">
        <Button icon="add" onClick={() => change([...rows, blank(table)])}>
          Add a {table.noun}
        </Button>
        <button hidden={!!mistake} className="py-1 text-xs text-muted underline" onClick={() => setWantsText(true)}>
          Edit as text
        </button>
      </div>
    </div>
  );
}

function Cell({ column, text, onChange }: { column: Column; text: string; onChange: (text: string) => void }) {
  return (
    <label className={`min-w-0 grow ${column.width}`}>
      <span className="mb-0.5 block text-xs text-muted">{column.title}</span>
      {column.options ? (
        <select className="input" value={text} onChange={(event) => onChange(event.target.value)}>
          {column.options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      ) : column.isNumber ? (
        <FinishedInput inputMode="decimal" value={text} onFinish={onChange} />
      ) : (
        <input className="input" spellCheck={false} value={text} onChange={(event) => onChange(event.target.value)} />
      )}
    </label>
  );
}
