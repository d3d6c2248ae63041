import { expect, it } from "vitest";
import type { RunEvent, Tally } from "../api/types";
import { formatCost, formatTokens } from "../ui/format";
import { buildTimeline, sumTallies, type Call } from "./timeline";

const events = (...given: object[]) =>
  given.map((event, at) => ({ node: "n", agent: "n", lane: null, at, ...event }) as RunEvent);
const model = (call_id: string, lane?: string) => ({
  type: "model_started",
  call_id,
  purpose: "step",
  lane: lane ?? null,
});
const itemsOf = (...given: object[]) => buildTimeline(events(...given)).works.get("n")?.items;

it("keeps a finished call's text, and drops that of one that was cut off", () => {
  const items = itemsOf(
    model("1"),
    { type: "token", text: "Kept" },
    { type: "token", text: " whole." },
    { type: "usage", call_id: "1" },
    { type: "tokens_discarded" },
    model("2"),
    { type: "token", text: "Half an ans" },
    model("3"),
    { type: "token", text: "The answer." },
  );
  expect(items).toEqual([
    { kind: "text", text: "Kept whole." },
    { kind: "text", text: "The answer." },
  ]);
});

it("gives parallel subagents of one name a lane each, and a resumed one no second", () => {
  const start = (id: string) => [
    { type: "tool_started", call_id: id, tool: "task" },
    { type: "subagent_started", lane: id, agent: "helper" },
  ];
  const items = itemsOf(...start("a"), ...start("b"), { type: "token", lane: "b", text: "B" }, ...start("a"), {
    type: "token",
    lane: "a",
    text: "A",
  }) as Call[];
  expect(items.map((call) => call.work?.items)).toEqual([[{ kind: "text", text: "A" }], [{ kind: "text", text: "B" }]]);
});

it("closes open calls when the node stops, but not when it waits", () => {
  const outcome = (status: string) =>
    buildTimeline(events({ type: "tool_started", call_id: "a" }, { type: "node_finished", status })).calls[0].ok;
  expect([outcome("waiting"), outcome("stopped")]).toEqual([undefined, false]);
});

it.each([
  [[{ llm_calls: 1, total_tokens: 1200, cost_usd: 0.00004 }], "1,200 tokens", "$0.000040"],
  [[{ llm_calls: 1, unpriced_calls: 1, unreported_calls: 1, cost_usd: null }], "tokens not reported", "cost unknown"],
  [
    [
      { llm_calls: 1, total_tokens: 1, cost_usd: 2 },
      { llm_calls: 1, unpriced_calls: 1, cost_usd: null },
    ],
    "1 token",
    "at least $2.00",
  ],
])("never shows an unknown figure as zero: %j", (parts, tokens, cost) => {
  const total = sumTallies(parts as Tally[]);
  expect([formatTokens(total), formatCost(total)]).toEqual([tokens, cost]);
});
