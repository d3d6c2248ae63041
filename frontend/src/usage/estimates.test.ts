import { expect, it } from "vitest";
import type { Tally } from "../api/types";
import { formatCost, formatTokens } from "../ui/format";

const tally = {
  llm_calls: 1,
  total_tokens: 110,
  cost_usd: 1,
  unpriced_calls: 0,
  unreported_calls: 0,
  interrupted_calls: 1,
  estimated_tokens: 2000,
  estimated_cost_usd: 2,
} as Tally;

it("shows an estimated cost apart from the measured one", () => {
  expect(formatCost(tally)).toBe("$1.00 + $2.00 estimated");
});

it("shows estimated tokens apart from the measured ones", () => {
  expect(formatTokens(tally)).toBe("110 tokens + 2,000 estimated");
});

it("shows a lower bound for a call that was cut off and has no estimate", () => {
  expect(formatCost({ ...tally, estimated_cost_usd: undefined })).toBe("at least $1.00");
});
