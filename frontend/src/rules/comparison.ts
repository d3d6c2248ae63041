/** A rule's condition as an argument, an operator and a value, for those conditions that have this shape. */

import { numberMistake } from "../ui/numbers";

export const OPERATORS = {
  "==": "is",
  "!=": "is not",
  "<=": "is at most",
  "<": "is under",
  ">=": "is at least",
  ">": "is over",
  in: "contains",
  startswith: "starts with",
  endswith: "ends with",
};

export type Operator = keyof typeof OPERATORS;

export interface Comparison {
  /** With dots between its parts, such as `body.amount`. */
  argument: string;
  operator: Operator;
  value: string;
  /** Whether a value such as 7 or true is meant as text. */
  isText: boolean;
}

const NAME = String.raw`[A-Za-z_]\w*`;
const INDEX = String.raw`(?:0|[1-9]\d*)`;
const LITERAL = String.raw`-?${INDEX}(?:\.\d+)?|true|false`;
const QUOTED = String.raw`"(?:[^"\\]|\\["\\])*"|'[^'\\]*'`;
const STEP = String.raw`\.(${NAME})?|\[(${INDEX}|${QUOTED})\]`;
const PATH = `args(?<path>(?:${STEP})+)`;
const SHAPES = [
  String.raw`${PATH}\s*(?<operator>[=!<>]=|[<>])\s*(?<value>${LITERAL}|${QUOTED})`,
  String.raw`(?<value>${QUOTED})\s+(?<operator>in)\s+${PATH}`,
  String.raw`${PATH}\.(?<operator>startswith|endswith)\((?<value>${QUOTED})\)`,
];

const whole = (pattern: string) => new RegExp(`^(?:${pattern})$`);
const is = (pattern: string, text: string) => whole(pattern).test(text);
const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
const unquoted = (text: string) => (is(QUOTED, text) ? text.slice(1, -1).replace(/\\(.)/g, "$1") : text);

/** For a limit such as 1.000, which would be taken for 1. It is written as text, so that the server rejects it. */
export const mistakeInLimit = ({ operator, value }: Comparison) =>
  /[<>]/.test(operator) && /^[\d.,]+$/.test(value) ? numberMistake(value) : undefined;

/** Whether its value could be meant as text, or as a number or a truth value. */
export function isAmbiguous(comparison: Comparison): boolean {
  const { argument, operator, value } = comparison;
  if (mistakeInLimit(comparison) || ["in", "startswith", "endswith"].includes(operator)) return false;
  // A URL's query holds only text, which would never equal a number.
  if (argument.startsWith("query.") && ["==", "!="].includes(operator)) return false;
  return is(LITERAL, value);
}

export const lacksArgument = ({ argument }: Comparison) => argument.split(".").includes("");

/** A part that is still missing makes a condition that the server rejects, and never one that matches every call. */
function step(part: string): string {
  if (!part || is(NAME, part)) return `.${part}`;
  return `[${is(INDEX, part) ? part : quoted(part)}]`;
}

export function writeComparison(comparison: Comparison): string {
  const { argument, operator, value, isText } = comparison;
  const subject = `args${argument.split(".").map(step).join("")}`;
  const operand = isAmbiguous(comparison) && !isText ? value : quoted(value);
  if (operator === "in") return `${operand} in ${subject}`;
  if (operator === "startswith" || operator === "endswith") return `${subject}.${operator}(${operand})`;
  return `${subject} ${operator} ${operand}`;
}

/** Undefined for a condition that would mean something else once it was written back. */
export function readComparison(condition: string): Comparison | undefined {
  const found = SHAPES.map((shape) => whole(shape).exec(condition.trim())?.groups).find(Boolean);
  if (!found) return undefined;
  const { path = "", operator, value: operand = "" } = found;
  const steps = [...path.matchAll(new RegExp(STEP, "g"))];
  const keys = steps.flatMap(([, , key]) => (key && is(QUOTED, key) ? unquoted(key) : []));
  if (keys.some((key) => !key || key.includes(".") || is(INDEX, key))) return undefined;

  const argument = steps.map(([, name, key]) => name ?? unquoted(key ?? "")).join(".");
  const comparison = { argument, operator: operator as Operator, value: unquoted(operand), isText: false };
  if (isAmbiguous(comparison)) return { ...comparison, isText: is(QUOTED, operand) };
  return is(QUOTED, operand) ? comparison : undefined;
}
