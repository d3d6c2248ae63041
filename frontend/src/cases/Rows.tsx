import type { ReactNode } from "react";
import { newRow, useRows } from "../settings/rows";
import { Button, IconButton } from "../ui/Button";
import type { Pair } from "./checks";

interface Props<T> {
  /** What one row is called. */
  noun: string;
  rows: T[];
  blank: T;
  onChange: (rows: T[]) => void;
  children: (row: T, change: (row: T) => void) => ReactNode;
}

export function Rows<T>({ noun, rows: items, blank, onChange, children }: Props<T>) {
  const [rows, change] = useRows(items, onChange);
  return (
    <div className="space-y-2">
      {rows.map((row, index) => (
        <div key={row.id} className="flex items-start gap-1">
          <div className="min-w-0 flex-1">
            {children(row.item, (item) => change(rows.with(index, { ...row, item })))}
          </div>
          <IconButton icon="close" label={`Remove this ${noun}`} onClick={() => change(rows.toSpliced(index, 1))} />
        </div>
      ))}
      <Button look="quiet" icon="add" onClick={() => change([...rows, newRow(blank)])}>
        Add {/^[aeiou]/.test(noun) ? "an" : "a"} {noun}
      </Button>
    </div>
  );
}

export const textOf = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

/** A value keeps its type until it is edited. */
export function Pairs({ noun, pairs, onChange }: { noun: string; pairs: Pair[]; onChange: (pairs: Pair[]) => void }) {
  return (
    <Rows<Pair> noun={noun} rows={pairs} blank={["", ""]} onChange={onChange}>
      {([name, value], change) => (
        <div className="grid gap-2 sm:grid-cols-2">
          <input
            aria-label={`Name of the ${noun}`}
            placeholder="Name"
            className="input font-mono"
            value={name}
            onChange={({ target }) => change([target.value, value])}
          />
          <input
            aria-label={`Value of the ${noun}`}
            placeholder="Value"
            className="input"
            value={textOf(value)}
            onChange={({ target }) => change([name, target.value])}
          />
        </div>
      )}
    </Rows>
  );
}
