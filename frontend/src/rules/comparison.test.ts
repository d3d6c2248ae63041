import { expect, it } from "vitest";
import { readComparison, writeComparison, type Comparison, type Operator } from "./comparison";

const of = (argument: string, operator: Operator, value: string, isText = false): Comparison => ({
  argument,
  operator,
  value,
  isText,
});

const PAIRS: [string, Comparison][] = [
  ["args.body.amount <= 20", of("body.amount", "<=", "20")],
  ["args.amount > -0.5", of("amount", ">", "-0.5")],
  ['args.amount > "1.000"', of("amount", ">", "1.000")],
  ["args.force == true", of("force", "==", "true")],
  ['args.method != "GET"', of("method", "!=", "GET")],
  ['args.order == "7"', of("order", "==", "7", true)],
  ['args.order == "007"', of("order", "==", "007")],
  ['args.query.order == "7"', of("query.order", "==", "7")],
  ['args.query["page-size"] == ""', of("query.page-size", "==", "")],
  ["args.body.items[0].price < 5", of("body.items.0.price", "<", "5")],
  ['"7" in args.path', of("path", "in", "7")],
  ['args.host.endswith(".example.com")', of("host", "endswith", ".example.com")],
  [String.raw`args.text == "\" or true or \"\\"`, of("text", "==", '" or true or "\\')],
  ['args. == ""', of("", "==", "")],
  ['args.body..startswith("a")', of("body.", "startswith", "a")],
];

it.each(PAIRS)("writes %s", (condition, comparison) => {
  expect(writeComparison(comparison)).toBe(condition);
});

it.each(PAIRS)("reads %s", (condition, comparison) => {
  expect(readComparison(condition)).toEqual(comparison);
});

it("reads a condition as a person would type it", () => {
  expect(readComparison(" args['to']=='Ada' ")).toEqual(of("to", "==", "Ada"));
});

it.each([
  "",
  "args.amount <= 20 and user.is_guest",
  'args.to == "a" or args.to == "b"',
  "args.amount <= args.limit",
  "user.id == 'ada'",
  'args["a.b"] == 1',
  'args["0"] == 1',
  "args.query.order == 7",
  String.raw`args.text == "a\nb"`,
])("leaves %s as an expression", (condition) => {
  expect(readComparison(condition)).toBeUndefined();
});
