import { useEffect, useRef, useState, type ComponentType } from "react";
import type { Config, WorkflowNode } from "../api/types";
import { FixedArgumentsField } from "../apis/FixedArgumentsField";
import { OpenApiFileField } from "../apis/OpenApiFileField";
import { OperationsField } from "../apis/OperationsField";
import { useProblemsOf } from "../editor/useCheck";
import { ServiceKeyField } from "../keys/KeyField";
import { CredentialField } from "../models/CredentialField";
import { ModelField, ProviderField } from "../models/ModelFields";
import { IdentitySecretField } from "../publish/IdentitySecretField";
import { RulesField } from "../rules/RulesField";
import { CronField, TimeZoneField } from "../schedules/fields";
import { Button, IconButton } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Search } from "../ui/Search";
import { ColorField } from "./ColorField";
import { FieldRow } from "./FieldRow";
import { FilesField } from "./FilesField";
import { differsFromDefault, fieldsFound, groupOf, groupsOf } from "./groups";
import { ChoiceField, DataField, LinesField, NumberField, SwitchField, TextField } from "./plainFields";
import { newRow, useRows } from "./rows";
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
import { ExpressionField } from "./ExpressionField";
import { TableField } from "./TableField";
import { ChoicesField, OwnToolsField, ToolsField } from "./ToolsField";
import { UnknownSettings } from "./UnknownSettings";

const WIDGETS: Record<string, ComponentType<WidgetProps>> = {
  template: ExpressionField,
  line: TextField,
  color: ColorField,
  cron: CronField,
  timezone: TimeZoneField,
  tools: ToolsField,
  all_tools: ToolsField,
  provider: ProviderField,
  model: ModelField,
  credential: CredentialField,
  service_credential: ServiceKeyField,
  identity_secret: IdentitySecretField,
  own_tools: OwnToolsField,
  tool_rules: RulesField,
  openapi_file: OpenApiFileField,
  operations: OperationsField,
  fixed_arguments: FixedArgumentsField,
  pairs: TableField,
  folders: TableField,
  prices: TableField,
  output_fields: TableField,
  files: FilesField,
  choices: ChoicesField,
  array: LinesField,
  json: DataField,
  choice: ChoiceField,
  list: ListField,
  boolean: SwitchField,
  integer: NumberField,
  number: NumberField,
  string: TextField,
};

function widgetName({ hint, type = "", enum: options, items }: Field): string {
  const fitting = [
    hint.widget ?? "",
    options ? "choice" : "",
    items?.properties ? "list" : "",
    items?.enum ? "choices" : "",
    type === "array" && items?.type !== "string" ? "" : type,
  ];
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
  const problems = useProblemsOf(node.id);
  const fields = fieldsOf(schema);
  // A field may report after a wait, when other fields have changed meanwhile.
  const latest = useRef(config);
  useEffect(() => void (latest.current = config));
  const hasProblem = ({ key }: Field) => problems.some((problem) => isAt(problem.setting, prefix + key));
  // A hidden setting that is wrong still keeps the workflow from running, so it comes out.
  const shown = fields.filter((field) => isShown(field, fields, config) || hasProblem(field));
  const groups = groupsOf(fields).filter((group) => shown.some((each) => groupOf(each) === group));
  const isChanged = (field: Field) => !!groupOf(field) && differsFromDefault(field, config);
  const [search, setSearch] = useState("");
  const found = search.trim() ? fieldsFound(search, fields, shown) : undefined;

  const row = (field: Field) => (
    <Row
      key={field.key}
      field={field}
      node={node}
      path={prefix + field.key}
      value={valueOf(field, config)}
      isChanged={isChanged(field)}
      onChange={(value) =>
        onChange({ ...latest.current, [field.key]: value === field.default ? undefined : value }, field.key)
      }
    />
  );
  return (
    <>
      <UnknownSettings fields={fields} config={config} onChange={onChange} />
      {groups.length > 2 && <Search label="Find a setting" value={search} onChange={setSearch} />}
      {(found ?? shown.filter((field) => !groupOf(field))).map(row)}
      {found?.length === 0 && <p className="text-sm text-muted">No setting matches “{search}”.</p>}
      {(found ? [] : groups).map((group) => {
        const inside = shown.filter((field) => groupOf(field) === group);
        const changes = inside.filter(isChanged).length;
        return (
          <Fold
            key={group}
            summary={<span className="font-semibold">{group}</span>}
            note={changes ? `${changes} changed` : undefined}
            startsOpen={inside.some(hasProblem)}
            className="mb-0 border-t"
            summaryClassName="h-11"
          >
            <div className="space-y-5 pt-1 pb-5">{inside.map(row)}</div>
          </Fold>
        );
      })}
    </>
  );
}

function Row({ isChanged, ...props }: Omit<WidgetProps, "input"> & { isChanged: boolean }) {
  const { field, node, path } = props;
  const widget = widgetName(field);
  const Widget = WIDGETS[widget] ?? DataField;
  const showsItsParts = widget === "list" || widget === "tool_rules";
  const problems = useProblemsOf(node.id).filter(({ setting }) =>
    showsItsParts ? setting === path : isAt(setting, path),
  );
  return (
    <FieldRow
      title={field.title}
      help={field.description}
      path={path}
      problems={problems}
      isChanged={isChanged}
      isBeside={widget === "boolean"}
    >
      {(input) => <Widget {...props} input={input} />}
    </FieldRow>
  );
}

/** What a folded row says after its name, such as "Number, optional" or "contains refund". */
function gistOf(item: Config, list: Field): string {
  const chosen = (key: string) => {
    const field = fieldsOf(list.items ?? {}).find((each) => each.key === key);
    const value = String((field && valueOf(field, item)) ?? "");
    return field?.hint.labels?.[value] ?? sentence(value);
  };
  if (item.port) return `${chosen("operator")} ${item.operator === "empty" ? "" : String(item.operand ?? "")}`;
  if (item.paths) return chosen("mode");
  if (list.key === "parameters" && item.name) return `${chosen("type")}${item.required === false ? ", optional" : ""}`;
  return "";
}

/** A list of things with settings of their own, such as subagents. */
function ListField({ field, value, onChange, input, node, path }: WidgetProps) {
  const problems = useProblemsOf(node.id);
  const [rows, change] = useRows(asList(value).map(asConfig), onChange);
  const noun = field.title.toLowerCase().replace(/s$/, "");
  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {rows.map((row, index) => {
        const { item } = row;
        const name = String(item.name || item.port || asList(item.paths).join(", ") || `New ${noun}`);
        const isWrong = problems.some((problem) => isAt(problem.setting, `${path}[${index}]`));
        return (
          <div key={row.id} className="relative rounded-lg border">
            <Fold
              startsOpen={isWrong || (!item.name && !item.paths && !item.port)}
              summaryClassName={`h-10 pl-3 font-medium ${rows.length > 1 ? "pr-20" : "pr-12"}`}
              summary={
                <>
                  <span className="truncate">{name}</span>
                  <span className="truncate font-normal text-muted empty:hidden">{gistOf(item, field)}</span>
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
                  onChange={(changed) => change(rows.with(index, { ...row, item: changed }))}
                />
              </div>
            </Fold>
            {rows.length > 1 && (
              <IconButton
                icon="send"
                label={`Move ${name} up`}
                className="absolute top-1 right-9"
                disabled={index === 0}
                onClick={() => change(rows.toSpliced(index, 1).toSpliced(index - 1, 0, row))}
              />
            )}
            <IconButton
              icon="trash"
              label={`Remove ${name}`}
              className="absolute top-1 right-1"
              onClick={() => change(rows.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <Button icon="add" onClick={() => change([...rows, newRow({})])}>
        Add a {noun}
      </Button>
    </div>
  );
}
