/** How a setting that is a table of named things is read into rows of text, and written back. */

import type { Config } from "../api/types";
import { numberIn } from "../ui/numbers";
import { asConfig, asList, isConfig } from "./schema";

export type Row = string[];

export interface Column {
  title: string;
  /** Its share of a line. */
  width: string;
  options?: string[];
  isNumber?: boolean;
}

export interface Table {
  noun: string;
  /** The first is the name. */
  columns: Column[];
  /** Undefined for a value that rows cannot hold. */
  read: (value: Config) => Row[] | undefined;
  write: (rows: Row[]) => Config;
}

const hasOnly = (value: unknown, keys: string[]) =>
  isConfig(value) && Object.keys(value).every((key) => keys.includes(key));

const pairs: Table = {
  noun: "line",
  columns: [
    { title: "Name", width: "basis-2/5" },
    { title: "Value", width: "basis-2/5" },
  ],
  read: (value) =>
    Object.values(value).some((each) => typeof each === "object")
      ? undefined
      : Object.entries(value).map(([name, text]) => [name, String(text)]),
  write: (rows) => Object.fromEntries(rows),
};

const folders: Table = {
  ...pairs,
  noun: "folder",
  columns: [
    { title: "Path for the agent", width: "basis-2/5" },
    { title: "Folder on disk", width: "basis-2/5" },
  ],
};

const PRICES = { input: "Input", output: "Output", cache_read: "Cache read", cache_write: "Cache write" };
const PRICE_KEYS = Object.keys(PRICES);

const prices: Table = {
  noun: "price",
  columns: [
    { title: "Model", width: "basis-full" },
    ...Object.values(PRICES).map((title) => ({ title, width: "basis-2/5", isNumber: true })),
  ],
  read: (value) =>
    Object.values(value).every((price) => hasOnly(price, PRICE_KEYS))
      ? Object.entries(value).map(([model, price]) => [
          model,
          ...PRICE_KEYS.map((key) => String(asConfig(price)[key] ?? "")),
        ])
      : undefined,
  write(rows) {
    const price = (texts: string[]) =>
      Object.fromEntries(texts.flatMap((text, at) => (text.trim() ? [[PRICE_KEYS[at], numberIn(text)]] : [])));
    return Object.fromEntries(rows.map(([model, ...texts]) => [model, price(texts)]));
  },
};

const KINDS: Record<string, Config> = {
  Text: { type: "string" },
  Number: { type: "number" },
  "Whole number": { type: "integer" },
  "Yes or no": { type: "boolean" },
  "List of texts": { type: "array", items: { type: "string" } },
};

const outputFields: Table = {
  noun: "field",
  columns: [
    { title: "Name", width: "basis-full" },
    { title: "Kind", width: "basis-2/5", options: Object.keys(KINDS) },
    { title: "In the answer", width: "basis-2/5", options: ["Always", "Optional"] },
    { title: "What it holds", width: "basis-full" },
  ],
  read(schema) {
    const rows = Object.entries(asConfig(schema.properties)).map(([name, given]) => {
      const { description = "", ...shape } = asConfig(given);
      const kind = Object.keys(KINDS).find((each) => JSON.stringify(KINDS[each]) === JSON.stringify(shape)) ?? "";
      return [name, kind, asList(schema.required).includes(name) ? "Always" : "Optional", String(description)];
    });
    const isPlain = hasOnly(schema, ["type", "properties", "required"]) && schema.type === "object" && rows.length;
    return (isPlain || !Object.keys(schema).length) && rows.every(([, kind]) => kind) ? rows : undefined;
  },
  write: (rows) => ({
    type: "object",
    properties: Object.fromEntries(
      rows.map(([name, kind = "", , description]) => [name, { ...KINDS[kind], ...(description && { description }) }]),
    ),
    required: rows.flatMap(([name, , presence]) => (presence === "Always" ? name : [])),
  }),
};

const TABLES: Record<string, Table> = { folders, prices, output_fields: outputFields };

export const tableFor = (widget = "") => TABLES[widget] ?? pairs;
