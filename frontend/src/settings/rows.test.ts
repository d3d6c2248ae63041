import { expect, it } from "vitest";
import { rowsFor } from "./rows";

const ROWS = ["a", "b", "c"].map((id) => ({ id, item: { tool: id } }));

function idsFor(...tools: string[]) {
  const rules = tools.map((tool) => ({ tool }));
  return rowsFor(rules, ROWS).map((row) => row.id);
}

it("keeps a rule's row when it moves, or when another goes", () => {
  expect(idsFor("c", "a")).toEqual(["c", "a"]);
});

it("keeps the row of a rule that was changed", () => {
  expect(idsFor("a", "changed", "c")).toEqual(["a", "b", "c"]);
});

it("gives two equal rules a row each", () => {
  expect(new Set(idsFor("a", "a", "b", "c")).size).toBe(4);
});
