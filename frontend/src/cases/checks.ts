import { repeatedNames } from "../settings/rows";
import { numberIn, numberMistake } from "../ui/numbers";
import type { Expectations } from "./cases";

export type Pair = [name: string, value: unknown];

/** One row of the editor. `text` is a tool's name in those that are about a tool. */
export interface Check {
  kind: Kind;
  text: string;
  args: Pair[];
}

export const KINDS = {
  criteria: { title: "A model agrees that", example: "It says that returns are free for 30 days." },
  answer: { title: "The answer contains", example: "30 days" },
  answer_lacks: { title: "The answer does not contain", example: "I am not sure" },
  calls: { title: "It calls", example: "A tool's name" },
  not_tools: { title: "It does not run", example: "A tool's name" },
  approvals: { title: "It asks for approval of", example: "A tool's name" },
  max_cost_usd: { title: "It costs at most ($)", example: "0.05" },
} as const;

export type Kind = keyof typeof KINDS;

const LISTS = ["criteria", "answer", "answer_lacks", "not_tools", "approvals"] as const;

export const isAboutTool = (kind: Kind) => kind === "calls" || kind === "not_tools" || kind === "approvals";
/** Without the rows that were left empty. Any other row needs a name. */
export function named(pairs: Pair[], noun: string): Pair[] {
  const nameless = pairs.find(([name, value]) => !name.trim() && value !== "");
  if (nameless)
    throw new Error(`The ${noun} ${JSON.stringify(nameless[1]).slice(0, 60)} has no name. Give it one, or remove it.`);
  return pairs.flatMap(([name, value]): Pair[] => (name.trim() ? [[name.trim(), value]] : []));
}

export function fromPairs(pairs: Pair[], noun: string) {
  const rows = named(pairs, noun);
  const [repeated] = repeatedNames(rows);
  if (repeated) throw new Error(`The ${noun} “${repeated}” is there twice. Remove one of them.`);
  return Object.fromEntries(rows);
}

/** Those that only a case file can set. The editor keeps them as they are. */
export const othersIn = (expect: Expectations | null | undefined) =>
  Object.entries(expect ?? {}).filter(([key]) => key !== "status" && !(key in KINDS));

export function checksOf(expect: Expectations | null | undefined): Check[] {
  const cost = expect?.max_cost_usd ?? undefined;
  return [
    ...LISTS.flatMap((kind) => (expect?.[kind] ?? []).map((text) => ({ kind, text, args: [] }))),
    ...(expect?.calls ?? []).map(({ tool, args }) => ({
      kind: "calls" as const,
      text: tool,
      args: Object.entries(args ?? {}),
    })),
    ...(cost === undefined ? [] : [{ kind: "max_cost_usd" as const, text: String(cost), args: [] }]),
  ];
}

function costIn(text: string): number {
  const mistake = numberMistake(text);
  if (mistake) throw new Error(`The cost “${text}”: ${mistake}`);
  return numberIn(text) ?? 0;
}

/** Undefined for a turn that expects nothing. */
export function expectationsOf(checks: Check[], earlier: Expectations | null | undefined): Expectations | undefined {
  if (checks.some(({ kind, text, args }) => kind === "calls" && !text.trim() && args.length))
    throw new Error("A check has arguments, but no tool. Name the tool, or remove the check.");
  const filled = checks.filter((check) => check.text.trim());
  if (!filled.length && !earlier) return undefined;
  const of = (kind: Kind) => filled.filter((check) => check.kind === kind);
  const costs = of("max_cost_usd").map((check) => costIn(check.text));
  return {
    ...earlier,
    ...Object.fromEntries(LISTS.map((kind) => [kind, of(kind).map((check) => check.text)])),
    calls: of("calls").map(({ text, args }) => ({ tool: text, args: fromPairs(args, "argument") })),
    max_cost_usd: costs.length ? Math.min(...costs) : undefined,
  };
}
