import { useId, type ComponentType } from "react";
import type { Config, WorkflowNode } from "../api/types";
import { useCheck } from "../editor/useCheck";
import { CredentialField } from "../models/CredentialField";
import { ModelField, ProviderField } from "../models/ModelFields";
import { Button, IconButton } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { FilesField } from "./FilesField";
import { Help } from "./Help";
import { ChoiceField, DataField, NumberField, SwitchField, TextField } from "./plainFields";
import { problemText } from "./problems";
import {
  asConfig,
  asList,
  fieldsOf,
  isAt,
  isShown,
  valueOf,
  type Field,
  type Schema,
  type WidgetProps,
} from "./schema";
import { TemplateField } from "./TemplateField";
import { ToolsField } from "./ToolsField";

const WIDGETS: Record<string, ComponentType<WidgetProps>> = {
  template: TemplateField,
  tools: ToolsField,
  all_tools: ToolsField,
  provider: ProviderField,
  model: ModelField,
  credential: CredentialField,
  files: FilesField,
  json: DataField,
  choice: ChoiceField,
  list: ListField,
  boolean: SwitchField,
  integer: NumberField,
  number: NumberField,
  string: TextField,
};

function widgetName({ hint, type = "", enum: options, items }: Field): string {
  const fitting = [hint.widget ?? "", options ? "choice" : "", items?.properties ? "list" : "", type];
  return fitting.find((name) => name in WIDGETS) ?? "json";
}

interface Props {
  schema: Schema;
  config: Config;
  onChange: (config: Config, key: string) => void;
  node: WorkflowNode;
  prefix?: string;
}

/** Any node's settings, from its JSON Schema. */
export function Form({ schema, config, onChange, node, prefix = "" }: Props) {
  const problems = useCheck().problems.filter((problem) => problem.node === node.id);
  const fields = fieldsOf(schema);
  const hasProblem = ({ key }: Field) => problems.some((problem) => isAt(problem.setting, prefix + key));
  // A hidden setting that is wrong still keeps the workflow from running, so it comes out.
  const shown = fields.filter((field) => isShown(field, fields, config) || hasProblem(field));
  const advanced = shown.filter((field) => field.hint.advanced);
  const unknown = Object.keys(config).filter(
    (key) => config[key] !== undefined && !fields.some((field) => field.key === key.trim()),
  );

  const row = (field: Field) => (
    <Row
      key={field.key}
      field={field}
      node={node}
      path={prefix + field.key}
      value={valueOf(field, config)}
      onChange={(value) => onChange({ ...config, [field.key]: value === field.default ? undefined : value }, field.key)}
    />
  );
  return (
    <>
      {unknown.map((key) => (
        <Note key={key} tone="warn">
          There is no setting “{key}”.{" "}
          <button className="font-medium underline" onClick={() => onChange({ ...config, [key]: undefined }, key)}>
            Remove it
          </button>
        </Note>
      ))}
      {shown.filter((field) => !field.hint.advanced).map(row)}
      {advanced.length > 0 && (
        <Fold
          summary={<span className="heading">Advanced</span>}
          startsOpen={advanced.some(hasProblem)}
          className="border-t pt-3"
          summaryClassName="h-7"
        >
          <div className="mt-3 space-y-5">{advanced.map(row)}</div>
        </Fold>
      )}
    </>
  );
}

function Row(props: Omit<WidgetProps, "input">) {
  const { field, node, path } = props;
  const id = useId();
  const widget = widgetName(field);
  const Widget = WIDGETS[widget] ?? DataField;
  const errors = useCheck().problems.filter(
    ({ node: owner, setting }) => owner === node.id && (widget === "list" ? setting === path : isAt(setting, path)),
  );
  const input = {
    id,
    "aria-labelledby": `${id}-label`,
    "aria-describedby": `${id}-notes`,
    "aria-invalid": errors.length > 0,
  };
  const label = (
    <label id={`${id}-label`} htmlFor={id} className="block text-sm font-medium">
      {field.title}
    </label>
  );
  const notes = (
    <div id={`${id}-notes`} className="space-y-1">
      {errors.map((problem, index) => (
        <p key={index} className="text-xs font-medium text-bad">
          {problem.setting !== path && `${problem.setting}: `}
          {problemText(problem)}
        </p>
      ))}
      <Help text={field.description} />
    </div>
  );
  const control = <Widget {...props} input={input} />;
  return widget === "boolean" ? (
    <div className="flex items-start gap-4">
      <div className="flex-1 space-y-0.5">
        {label}
        {notes}
      </div>
      {control}
    </div>
  ) : (
    <div className="space-y-1.5">
      {label}
      {control}
      {notes}
    </div>
  );
}

/** A list of things with settings of their own, such as subagents. */
function ListField({ field, value, onChange, input, node, path }: WidgetProps) {
  const { problems } = useCheck();
  const items = asList(value).map(asConfig);
  const noun = field.title.toLowerCase().replace(/s$/, "");
  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {items.map((item, index) => {
        const name = String(item.name || `New ${noun}`);
        const isWrong = problems.some(
          (problem) => problem.node === node.id && isAt(problem.setting, `${path}[${index}]`),
        );
        return (
          <div key={index} className="relative rounded-lg border">
            <Fold
              startsOpen={!item.name}
              summaryClassName="h-10 pr-12 pl-3 font-medium"
              summary={
                <>
                  <span className="truncate">{name}</span>
                  {isWrong && <Icon name="warning" className="text-warn" />}
                </>
              }
            >
              <div className="space-y-4 border-t p-3">
                <Form
                  schema={field.items ?? {}}
                  config={item}
                  node={node}
                  prefix={`${path}[${index}].`}
                  onChange={(changed) => onChange(items.with(index, changed))}
                />
              </div>
            </Fold>
            <IconButton
              icon="trash"
              label={`Remove ${name}`}
              className="absolute top-1 right-1"
              onClick={() => onChange(items.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <Button icon="add" onClick={() => onChange([...items, {}])}>
        Add a {noun}
      </Button>
    </div>
  );
}
