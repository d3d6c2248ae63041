import { expect, it } from "vitest";
import { tableFor } from "./tables";

const fields = { type: "object", properties: { a: { type: "string", description: "An a." } }, required: [] };

it.each([
  ["pairs", { MODE: "read" }],
  ["prices", { gpt: { input: 3, output: 0, cache_read: 0.5 } }],
  ["output_fields", fields],
])("writes back the %s that it read", (widget, value) => {
  const table = tableFor(widget);
  expect(table.write(table.read(value) ?? [])).toEqual(value);
});

it.each([
  ["pairs", { MODE: ["read"] }],
  ["prices", { gpt: 3 }],
  ["output_fields", { ...fields, additionalProperties: false }],
  ["output_fields", { ...fields, properties: { a: { type: "string", enum: ["b"] } } }],
])("leaves %s to JSON when rows would lose a part", (widget, value) => {
  expect(tableFor(widget).read(value)).toBeUndefined();
});
