/** Reads a node type's JSON Schema into the fields of its form. */

import type { Config, WorkflowNode } from "../api/types";

export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  "x-hint"?: Hint;
}

interface Hint {
  widget?: string;
  advanced?: boolean;
  group?: string;
  grants?: string;
  grants_when?: Record<string, string>;
  example?: string;
  labels?: Record<string, string>;
  show_when?: Record<string, unknown>;
  hide_when?: Record<string, unknown>;
}

export interface Field extends Omit<Schema, "required"> {
  key: string;
  title: string;
  hint: Hint;
  isRequired: boolean;
  isNullable: boolean;
}

export interface WidgetProps {
  field: Field;
  /** The setting's value, or its default. */
  value: unknown;
  /** Undefined puts the default back. */
  onChange: (value: unknown) => void;
  /** For the control: what ties it to its label, its help and its error. */
  input: { id: string; "aria-labelledby": string; "aria-describedby": string; "aria-invalid": boolean };
  node: WorkflowNode;
  /** The setting's name in the server's problems, such as `subagents[0].name`. */
  path: string;
}

function resolved(schema: Schema, $defs: Schema["$defs"]): Schema {
  const options = schema.anyOf?.filter((option) => option.type !== "null");
  if (options?.length === 1) return resolved({ ...options[0], ...schema, anyOf: undefined }, $defs);
  const target = schema.$ref ? $defs?.[schema.$ref.replace("#/$defs/", "")] : undefined;
  return { ...target, ...schema, $defs };
}

export function fieldsOf(schema: Schema): Field[] {
  return Object.entries(schema.properties ?? {}).map(([key, given]) => {
    const own = resolved(given, schema.$defs);
    const isNullable = !!given.anyOf?.some((option) => option.type === "null");
    return {
      ...own,
      // A switch would show "off" for what is only unset.
      enum: own.type === "boolean" && isNullable ? [true, false] : own.enum,
      key,
      title: own.title ?? key,
      items: own.items && resolved(own.items, schema.$defs),
      hint: own["x-hint"] ?? {},
      isRequired: !!schema.required?.includes(key),
      isNullable,
    };
  });
}

export function valueOf(field: Field, config: Config): unknown {
  const value = config[field.key] ?? field.default;
  if (value == null && field.isNullable) return value;
  // A workflow that was saved through the API keeps its values as they were typed.
  if (field.type === "boolean") return /^\s*(true|yes|on|1)\s*$/i.test(String(value));
  return field.enum?.find((option) => String(option).toLowerCase() === String(value).trim().toLowerCase()) ?? value;
}

export function isShown(field: Field, fields: Field[], config: Config): boolean {
  const holds = ([key, wanted]: [string, unknown]) => {
    const other = fields.find((each) => each.key === key);
    return other && valueOf(other, config) === wanted;
  };
  const { show_when = {}, hide_when = {} } = field.hint;
  return Object.entries(show_when).every(holds) && !Object.entries(hide_when).some(holds);
}

/** Whether a problem's setting is this one, or a part of it. */
export const isAt = (setting: string | null, path: string) =>
  setting === path || !!setting?.startsWith(`${path}.`) || !!setting?.startsWith(`${path}[`);

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : value ? [value] : []);

export const isConfig = (value: unknown): value is Config =>
  !!value && typeof value === "object" && !Array.isArray(value);

export const asConfig = (value: unknown): Config => (isConfig(value) ? value : {});

/** Text or rows that cannot be read yet are saved like this. So they are kept, and the server calls it an error. */
export const unfinished = (typed: string | string[][]) => ({ $unfinished: typed });
export const unfinishedRows = (value: unknown) =>
  [asConfig(value).$unfinished].find(Array.isArray) as string[][] | undefined;
export const unfinishedText = (value: unknown) =>
  [asConfig(value).$unfinished].find((typed) => typeof typed === "string");
