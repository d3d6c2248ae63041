import { expect, it } from "vitest";
import { readJson } from "./readJson";

it("keeps numbers as they were written", () => {
  expect(readJson('{"id": 9007199254740993, "items": [{"price": 49.90, "note": "a: 1"}]}')).toEqual({
    id: "9007199254740993",
    items: [{ price: "49.90", note: "a: 1" }],
  });
});

it.each(['{"amount": 500, "amount": 5}', '{"amount": 5', '{"amount": 1-2}', "42", "plain"])(
  "leaves %s alone",
  (text) => {
    expect(readJson(text)).toBeUndefined();
  },
);
