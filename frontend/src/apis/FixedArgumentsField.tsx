import { useState } from "react";
import { isSame } from "../editor/merge";
import { newRow, useRows } from "../settings/rows";
import { asConfig, unfinished, unfinishedRows, type WidgetProps } from "../settings/schema";
import { Button, IconButton } from "../ui/Button";
import { choiceOf, CUSTOMER, CUSTOMERS_ID, likeliest } from "./bindings";
import { useArguments } from "./useArguments";

const OTHER = "";

function valueFor(rows: string[][]) {
  if (!rows.length) return undefined;
  const isWhole = rows.every(([name], index) => name && rows.findIndex(([other]) => other === name) === index);
  return isWhole ? (Object.fromEntries(rows) as object) : unfinished(rows);
}

// An object lists its keys of digits first, which must not move a row whose name is being typed.
const meanTheSame = (one: string[][], other: string[][]) => isSame(valueFor(one), valueFor(other));

/** Each row binds an argument to the signed-in customer, or to any other value. */
export function FixedArgumentsField({ value, onChange, input, node }: WidgetProps) {
  const { names, ask } = useArguments(node);
  const stored = unfinishedRows(value) ?? Object.entries(asConfig(value)).map(([name, text]) => [name, String(text)]);
  const [rows, save] = useRows(stored, (changed) => onChange(valueFor(changed)), meanTheSame);
  // What is being typed stays a text, even when it passes through a name on the list.
  const [typing, setTyping] = useState<{ item: string[]; cell?: "name" | "value" }>();
  const free = names.filter((name) => !stored.some(([taken]) => taken === name));

  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {rows.map((row, index) => {
        const [name = "", expression = ""] = row.item;
        const typedCell = typing?.item === row.item && typing.cell;
        const isListed = names.includes(name) && typedCell !== "name";
        const choice = typedCell === "value" ? undefined : choiceOf(expression);
        function change(item: string[], cell?: "name" | "value") {
          setTyping({ item, cell });
          save(rows.with(index, { ...row, item }));
        }
        return (
          <div key={row.id} className="flex items-start gap-1 rounded-lg border p-2">
            <div className="grid min-w-0 flex-1 grid-cols-[auto_minmax(0,1fr)] items-center gap-2">
              <span className="text-xs text-muted">Argument</span>
              {names.length > 0 && (
                <select
                  aria-label="Argument"
                  className="input"
                  value={isListed ? name : OTHER}
                  onChange={({ target }) => change([target.value, expression])}
                >
                  {names
                    .filter((each) => each === name || free.includes(each))
                    .map((each) => (
                      <option key={each}>{each}</option>
                    ))}
                  <option value={OTHER}>Another…</option>
                </select>
              )}
              {!isListed && (
                <input
                  aria-label="Argument's name"
                  className="input col-start-2"
                  spellCheck={false}
                  placeholder="customer_id"
                  value={name}
                  onChange={({ target }) => change([target.value, expression], "name")}
                />
              )}
              <span className="text-xs text-muted">Set to</span>
              <select
                aria-label="Set to"
                className="input"
                value={choice ?? OTHER}
                onChange={({ target }) => change([name, target.value])}
              >
                {Object.entries(CUSTOMER).map(([each, title]) => (
                  <option key={each} value={each}>
                    {title}
                  </option>
                ))}
                <option value={OTHER}>A text or an expression…</option>
              </select>
              {!choice && (
                <input
                  aria-label="Value"
                  className="input col-start-2 font-mono text-xs"
                  spellCheck={false}
                  placeholder="{{ user.claims.team }}"
                  value={expression}
                  onChange={({ target }) => change([name, target.value], "value")}
                />
              )}
            </div>
            <IconButton
              icon="trash"
              label={`Stop fixing ${name || "this argument"}`}
              onClick={() => save(rows.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
        <Button icon="add" onClick={() => save([...rows, newRow([likeliest(free), CUSTOMERS_ID])])}>
          Add a fixed argument
        </Button>
        {ask && rows.length > 0 && (
          <button className="py-1 text-xs text-muted underline" disabled={ask.isPending} onClick={() => ask.mutate()}>
            {ask.isPending ? "Asking the MCP server…" : "List the server's arguments"}
          </button>
        )}
      </div>
    </div>
  );
}
