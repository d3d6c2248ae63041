import type { components } from "../api/generated";

type Schemas = components["schemas"];

export type Case = Schemas["Case"];
export type CaseFile = Schemas["CaseFile"];
export type CaseTurn = Schemas["CaseTurn"];
export type Expectations = Schemas["Expectations"];
export type Result = Schemas["KeptResult"];
export type Results = Schemas["Results"];
export type SuiteRun = Schemas["SuiteRun"];
export type Side = "draft" | "live";
export type Standing = "passed" | "failed" | "outdated" | "not run";

const OF_A_TURN = [
  "message",
  "attachments",
  "script",
  "decision",
  "expect",
  "trigger",
  "payload",
  "outside_text",
  "history",
];

/** A case with one message may be its own turn. Here it always has `turns`. */
export function withTurns(given: Case): Case & { turns: CaseTurn[] } {
  const entries = Object.entries(given);
  const own = Object.fromEntries(entries.filter(([key]) => OF_A_TURN.includes(key)));
  const rest = Object.fromEntries(entries.filter(([key]) => !OF_A_TURN.includes(key))) as Case;
  return { ...rest, turns: given.turns?.length ? given.turns : [own] };
}

export function standingOf(result: Result | null | undefined): Standing {
  if (!result) return "not run";
  if (result.outdated_by) return "outdated";
  return result.faults.length ? "failed" : "passed";
}

export const isUnderWay = (run: SuiteRun | null | undefined) => run?.status === "running" || run?.status === "stopping";

/** Such as "2 passed, 1 failed, 3 to be run". */
export function tallyOf(results: Results, side: Side) {
  const standings = Object.values(results.cases).map((each) => standingOf(each[side]));
  const count = (wanted: Standing) => standings.filter((each) => each === wanted).length;
  const counts = {
    passed: count("passed"),
    failed: count("failed"),
    "to be run": count("outdated") + count("not run"),
  };
  const text = Object.entries(counts).flatMap(([name, number]) => (number ? `${number} ${name}` : []));
  return { failed: counts.failed, open: counts["to be run"], text: text.join(", ") };
}
