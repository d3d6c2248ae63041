import { useId, useState } from "react";
import type { Problem } from "../api/types";
import { FieldRow } from "../settings/FieldRow";
import type { Field, WidgetProps } from "../settings/schema";
import { Button } from "../ui/Button";
import {
  isAmbiguous,
  lacksArgument,
  mistakeInLimit,
  OPERATORS,
  readComparison,
  writeComparison,
  type Comparison,
  type Operator,
} from "./comparison";

const BLANK: Comparison = { argument: "", operator: "==", value: "", isText: false };
const LINK = "py-1 text-xs text-muted underline";

interface Props {
  field: Field;
  path: string;
  problems: Problem[];
  condition: string;
  argumentNames: string[];
  onChange: (condition: string | undefined) => void;
}

/** A comparison, or an expression for a condition that is anything else. */
export function ConditionField({ field, path, problems, condition, argumentNames, onChange }: Props) {
  const [wantsExpression, setWantsExpression] = useState(false);
  const readable = readComparison(condition);
  const comparison = wantsExpression ? undefined : readable;

  function remove() {
    setWantsExpression(false);
    onChange(undefined);
  }

  if (!condition && !wantsExpression) {
    return (
      <div className="flex items-center justify-between gap-2">
        <p className="text-sm text-muted">For every call</p>
        <Button look="quiet" icon="add" onClick={() => onChange(writeComparison(BLANK))}>
          Add a condition
        </Button>
      </div>
    );
  }
  // The server's words for this are about an expression, which is not on screen.
  const message = comparison && (lacksArgument(comparison) ? "Name the argument." : mistakeInLimit(comparison));
  const shown = message ? problems.map((each) => ({ ...each, message })) : problems;
  return (
    <div>
      <FieldRow title={field.title} help={comparison ? undefined : field.description} path={path} problems={shown}>
        {(input) =>
          comparison ? (
            <ComparisonInputs
              input={input}
              comparison={comparison}
              argumentNames={argumentNames}
              onChange={(change) => onChange(writeComparison({ ...comparison, ...change }))}
            />
          ) : (
            <textarea
              {...input}
              className="input block field-sizing-content font-mono text-xs"
              spellCheck={false}
              value={condition}
              onChange={(event) => {
                setWantsExpression(true);
                onChange(event.target.value || undefined);
              }}
            />
          )
        }
      </FieldRow>
      <div className="mt-1 flex gap-3">
        {readable && (
          <button className={LINK} onClick={() => setWantsExpression(!wantsExpression)}>
            {wantsExpression ? "Edit as a comparison" : "Edit as an expression"}
          </button>
        )}
        <button className={`${LINK} ml-auto`} onClick={remove}>
          Remove the condition
        </button>
      </div>
    </div>
  );
}

interface InputsProps {
  input: WidgetProps["input"];
  comparison: Comparison;
  argumentNames: string[];
  onChange: (change: Partial<Comparison>) => void;
}

function ComparisonInputs({ input, comparison, argumentNames, onChange }: InputsProps) {
  const { "aria-labelledby": label, ...argumentInput } = input;
  const suggestions = useId();
  return (
    <div role="group" aria-labelledby={label} className="grid grid-cols-2 gap-1.5">
      <input
        {...argumentInput}
        aria-label="Argument"
        className="input col-span-2"
        list={suggestions}
        spellCheck={false}
        autoComplete="off"
        placeholder={argumentNames.includes("body") ? "Argument, such as path or body.amount" : "Argument"}
        value={comparison.argument}
        onChange={(event) => onChange({ argument: event.target.value })}
      />
      <datalist id={suggestions}>
        {argumentNames.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <select
        aria-label="Operator"
        className="input"
        value={comparison.operator}
        onChange={(event) => onChange({ operator: event.target.value as Operator })}
      >
        {Object.entries(OPERATORS).map(([operator, words]) => (
          <option key={operator} value={operator}>
            {words}
          </option>
        ))}
      </select>
      <input
        aria-label="Value"
        className="input"
        spellCheck={false}
        placeholder="Value"
        value={comparison.value}
        onChange={(event) => onChange({ value: event.target.value })}
      />
      {isAmbiguous(comparison) && (comparison.isText || ["==", "!="].includes(comparison.operator)) && (
        <label className="col-span-2 flex items-center gap-1.5 text-xs text-muted">
          <input
            type="checkbox"
            className="accent-brand"
            checked={comparison.isText}
            onChange={(event) => onChange({ isText: event.target.checked })}
          />
          The tool takes this value as text
        </label>
      )}
    </div>
  );
}
