import { useState } from "react";
import { parse, stringify } from "yaml";
import { useNodeTypes } from "../api/queries";
import { isSame } from "../editor/merge";
import { FinishedInput, useFinished } from "../ui/FinishedInput";
import { sentence } from "../ui/format";
import { numberIn, numberMistake } from "../ui/numbers";
import { Switch } from "../ui/Switch";
import { asList, unfinished, unfinishedText, type WidgetProps } from "./schema";

export function TextField({ field, value, onChange, input }: WidgetProps) {
  const Control = field.hint.widget === "text" ? "textarea" : "input";
  return (
    <Control
      {...input}
      className="input block"
      value={String(value ?? "")}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function SwitchField({ value, onChange, input }: WidgetProps) {
  return <Switch {...input} checked={!!value} onCheckedChange={onChange} className="mt-0.5" />;
}

function nameOf(option: unknown): string {
  if (typeof option === "boolean") return option ? "Yes" : "No";
  return sentence(String(option).replaceAll("_", " "));
}

export function ChoiceField({ field, value, onChange, input }: WidgetProps) {
  const options = field.enum ?? [];
  return (
    <select
      {...input}
      className="input"
      value={options.indexOf(value)}
      onChange={(event) => onChange(options[Number(event.target.value)])}
    >
      {(field.isNullable || !options.includes(value)) && <option value={-1}>{field.isNullable && "Default"}</option>}
      {options.map((option, index) => (
        <option key={index} value={index}>
          {field.hint.labels?.[String(option)] ?? nameOf(option)}
        </option>
      ))}
    </select>
  );
}

export function NumberField({ field, value, onChange, input }: WidgetProps) {
  const isWhole = field.type === "integer";
  const kept = unfinishedText(value);
  return (
    <>
      <FinishedInput
        {...input}
        inputMode={isWhole ? "numeric" : "decimal"}
        placeholder={String(field.default ?? "")}
        value={kept ?? String(value ?? "")}
        onFinish={(text) => onChange(numberMistake(text, isWhole) ? unfinished(text) : numberIn(text))}
      />
      {kept && <p className="text-xs text-muted">{numberMistake(kept, isWhole)}</p>}
    </>
  );
}

function read(text: string, isAllText: boolean): { value: unknown; error?: string } {
  try {
    return { value: parse(text, { schema: isAllText ? "failsafe" : "core" }) ?? undefined };
  } catch (error) {
    return { value: unfinished(text), error: (error as Error).message.split("\n")[0]?.replace(/:$/, "") };
  }
}

/** Any other value, as YAML or JSON. What was typed stays as it is, for as long as it means the value. */
export function DataField({ field, value, onChange, input }: WidgetProps) {
  const [typed, setTyped] = useState("");
  // A variable's 3.10 is not the number 3.1.
  const meaningOf = (text: string) => read(text, field.hint.widget === "pairs");
  const isEmpty = value == null || (typeof value === "object" && !Object.keys(value).length);
  const written = unfinishedText(value) ?? (isEmpty ? "" : stringify(value, { lineWidth: 0 }));
  const text = isSame(meaningOf(typed).value ?? field.default ?? {}, value ?? {}) && typed ? typed : written;
  const error = unfinishedText(value) && meaningOf(text).error;
  return (
    <>
      <textarea
        {...input}
        className="input block field-sizing-content max-h-96 min-h-16 font-mono text-xs"
        spellCheck={false}
        placeholder={field.hint.example ?? "YAML or JSON"}
        value={text}
        onChange={({ target }) => {
          setTyped(target.value);
          onChange(meaningOf(target.value).value);
        }}
      />
      {error && <p className="text-xs wrap-anywhere text-muted">{error}. Check its brackets and quotes.</p>}
    </>
  );
}

const linesOf = (text: string) => text.split("\n").filter((line) => line.trim());

export function LinesField({ value, onChange, input, node, path }: WidgetProps) {
  const [typed, setTyped] = useState("");
  const saved = asList(value).join("\n");
  // Blank lines stay: dropping them on blur would move whatever is being clicked.
  const text = linesOf(typed).join("\n") === saved ? typed : saved;

  function change(changed: string) {
    setTyped(changed);
    onChange(changed.trim() ? linesOf(changed) : undefined);
  }

  // Such a list says who gets in, and the 12 of the id 1234 is somebody else.
  const actsAtOnce = useNodeTypes().get(node.type)?.acts_at_once?.includes(path);
  const whenFinished = useFinished(text, change);
  return (
    <textarea
      {...input}
      className="input block field-sizing-content resize-none font-mono text-xs leading-[19px] placeholder:font-sans"
      spellCheck={false}
      placeholder="One on each line"
      {...(actsAtOnce ? whenFinished : { value: text, onChange: ({ target }) => change(target.value) })}
    />
  );
}
