import { useState } from "react";
import { isSame } from "../editor/merge";
import { asConfig, unfinished, unfinishedRows, type WidgetProps } from "../settings/schema";
import { Button, IconButton } from "../ui/Button";
import { choiceOf, CUSTOMER, CUSTOMERS_ID, likeliest } from "./bindings";
import { useArguments } from "./useArguments";

const OTHER = "";

/** Each row binds an argument to the signed-in customer, or to any other value. */
export function FixedArgumentsField({ value, onChange, input, node }: WidgetProps) {
  const { names, ask } = useArguments(node);
  // By the saved value, so that what is being typed stays a text even when it passes through a name on the list.
  const [typing, setTyping] = useState<{ cells: string[]; saved: unknown }>();
  const typed = typing && isSame(typing.saved, value) ? typing.cells : [];
  const rows = unfinishedRows(value) ?? Object.entries(asConfig(value)).map(([name, text]) => [name, String(text)]);
  const taken = rows.map(([name = ""]) => name);
  const free = names.filter((name) => !taken.includes(name));

  function save(changed: string[][], cells: string[] = []) {
    const isWhole = changed.every(([name], index) => name && changed.findIndex(([other]) => other === name) === index);
    const saved = !changed.length ? undefined : isWhole ? (Object.fromEntries(changed) as object) : unfinished(changed);
    setTyping({ cells, saved });
    onChange(saved);
  }

  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {rows.map(([name = "", expression = ""], index) => {
        const isListed = names.includes(name) && !typed.includes(`name ${index}`);
        const choice = typed.includes(`value ${index}`) ? undefined : choiceOf(expression);
        const change = (row: string[], cell?: string) => save(rows.with(index, row), cell ? [`${cell} ${index}`] : []);
        return (
          <div key={index} className="flex items-start gap-1 rounded-lg border p-2">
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
        <Button icon="add" onClick={() => save([...rows, [likeliest(free), CUSTOMERS_ID]])}>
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
