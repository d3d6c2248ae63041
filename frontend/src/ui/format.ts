import type { Tally } from "../api/types";

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const STARTS_WITH_CODE = /^[a-z\d]+(_|\[|:\/\/|\.[a-z])/;

/** A setting's name or a URL keeps its small letter. */
export const sentence = (text: string) =>
  STARTS_WITH_CODE.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);

export function formatDollars(cost: number): string {
  const digits = cost === 0 || cost >= 1 ? 2 : cost >= 0.001 ? 4 : 6;
  return `$${(cost && Math.max(cost, 1e-6)).toFixed(digits)}`;
}

type Costs = Pick<Tally, "cost_usd" | "unpriced_calls" | "interrupted_calls" | "estimated_cost_usd">;

/** Never shows an unknown cost as $0, or an estimate as a measured figure. */
export function formatCost({ cost_usd: cost, unpriced_calls, interrupted_calls, estimated_cost_usd }: Costs): string {
  const isPartial = unpriced_calls > 0 || (interrupted_calls > 0 && !estimated_cost_usd);
  const isUnknown = cost === null || (isPartial && !cost);
  const measured = isUnknown ? "cost unknown" : `${isPartial ? "at least " : ""}${formatDollars(cost)}`;
  return estimated_cost_usd ? `${measured} + ${formatDollars(estimated_cost_usd)} estimated` : measured;
}

export const formatCalls = ({ llm_calls, interrupted_calls }: Tally) =>
  counted(llm_calls + interrupted_calls, "call") + (interrupted_calls ? `, ${interrupted_calls} interrupted` : "");

export function formatTokens(tally: Tally): string {
  const { total_tokens, llm_calls, unreported_calls, interrupted_calls, estimated_tokens } = tally;
  if (estimated_tokens && !llm_calls) return `${counted(estimated_tokens, "token")} estimated`;
  if (unreported_calls + interrupted_calls && unreported_calls === llm_calls) return "tokens not reported";
  const measured = `${unreported_calls ? "at least " : ""}${counted(total_tokens, "token")}`;
  return estimated_tokens ? `${measured} + ${estimated_tokens.toLocaleString("en")} estimated` : measured;
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export function formatTime(seconds: number, { withSeconds = false } = {}): string {
  const date = new Date(seconds * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, {
    ...day,
    hour: "numeric",
    minute: "2-digit",
    second: withSeconds ? "2-digit" : undefined,
  });
}

/** Hidden characters could make a call look like another, so they are written out. */
export const visible = (text: string) =>
  text.replace(/[\u200b\u202a-\u202e\u2066-\u2069]/g, (found) => `\\u${found.charCodeAt(0).toString(16)}`);

export const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** A text box turns every line end into LF. This gives the lines their own ends back, and new lines the first one's. */
export function withLineEndsOf(original: string, typed: string): string {
  if (!original.includes("\r")) return typed;
  const ends = new Map([...original.matchAll(/(.*)(\r\n|\r|\n)/g)].map(([, line, end]) => [line, end]));
  const usual = /\r\n|\r|\n/.exec(original)?.[0] ?? "\n";
  return typed.replace(/(.*)\r?\n/g, (_, line: string) => line + (ends.get(line) ?? usual));
}

/** For a time that is yet to come. */
export const formatDay = (seconds: number, timeZone?: string) =>
  new Date(seconds * 1000).toLocaleString(undefined, {
    timeZone,
    weekday: "short",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
