import type { ComponentType } from "react";
import type { Config, WorkflowNode } from "../api/types";
import { useProblemsOf } from "../editor/useCheck";
import { FieldRow } from "../settings/FieldRow";
import { ChoiceField, NumberField } from "../settings/plainFields";
import { fieldsOf, isAt, isShown, valueOf, type Field, type Schema, type WidgetProps } from "../settings/schema";
import { UnknownSettings } from "../settings/UnknownSettings";
import { ConditionField } from "./ConditionField";
import { ToolChoice } from "./ToolChoice";

interface Props {
  schema: Schema;
  rule: Config;
  /** The agent's tools, each with the arguments that it is known to have. */
  tools: ReadonlyMap<string, string[]>;
  node: WorkflowNode;
  path: string;
  onChange: (rule: Config) => void;
}

export function RuleForm({ schema, rule, tools, node, path, onChange }: Props) {
  const problems = useProblemsOf(node.id);
  const fields = fieldsOf(schema);
  const tool = String(rule.tool ?? "");

  function row(field: Field) {
    const setting = `${path}.${field.key}`;
    const place = { path: setting, problems: problems.filter((problem) => isAt(problem.setting, setting)) };
    const change = (value: unknown) => onChange({ ...rule, [field.key]: value === field.default ? undefined : value });
    if (!isShown(field, fields, rule) && !place.problems.length) return null;
    if (field.key === "when") {
      return (
        <ConditionField
          key={field.key}
          {...place}
          field={field}
          condition={String(rule.when ?? "")}
          argumentNames={tools.get(tool) ?? []}
          onChange={change}
        />
      );
    }
    const Widget: ComponentType<WidgetProps> = field.enum ? ChoiceField : NumberField;
    return (
      <FieldRow
        key={field.key}
        {...place}
        title={field.title}
        help={field.key === "per_day" ? field.description : undefined}
      >
        {(input) =>
          field.key === "tool" ? (
            <ToolChoice input={input} tool={tool} available={[...tools.keys()]} onChange={change} />
          ) : (
            <Widget
              field={field}
              input={input}
              node={node}
              path={setting}
              value={valueOf(field, rule)}
              onChange={change}
            />
          )
        }
      </FieldRow>
    );
  }
  return (
    <div className="space-y-2 border-t p-3">
      <UnknownSettings fields={fields} config={rule} onChange={onChange} />
      {fields.map(row)}
    </div>
  );
}
