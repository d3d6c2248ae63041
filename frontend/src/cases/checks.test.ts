import { expect, it } from "vitest";
import { withTurns } from "./cases";
import { checksOf, expectationsOf, type Check } from "./checks";

it("keeps what the editor has no row for, and the type of an argument", () => {
  const given = { status: "waiting" as const, todos: ["plan"], calls: [{ tool: "refund", args: { amount: 5 } }] };
  expect(expectationsOf(checksOf(given), given)).toMatchObject(given);
});

it("drops a row that was removed or left empty", () => {
  const edited = expectationsOf([{ kind: "criteria", text: " ", args: [] }], { answer: ["42"], max_cost_usd: 0 });
  expect(checksOf(edited)).toEqual([]);
});

it.each<[Check, string]>([
  [
    {
      kind: "calls",
      text: "refund",
      args: [
        ["amount", "5"],
        ["amount ", "6"],
      ],
    },
    "“amount” is there twice",
  ],
  [{ kind: "calls", text: "refund", args: [["", "5"]] }, 'The argument "5" has no name'],
  [{ kind: "calls", text: "", args: [["amount", "5"]] }, "but no tool"],
  [{ kind: "max_cost_usd", text: "1,000", args: [] }, "can be read in two ways"],
])("refuses what would be dropped or misread: %j", (check, cause) => {
  expect(() => expectationsOf([check], undefined)).toThrow(cause);
});

it("leaves a turn without expectations as it is", () => {
  expect(expectationsOf([], undefined)).toBeUndefined();
});

it("makes a case with one message into one with a turn", () => {
  const given = { name: "a", guest: true, message: "Hi", decision: "approve" as const };
  expect(withTurns(given)).toEqual({ name: "a", guest: true, turns: [{ message: "Hi", decision: "approve" }] });
});
