/** Folds a run's events into what the chat and the history show. */

import type { RunEvent, NodeStatus, Tally, Todo, Usage } from "../api/types";

export type EventOf<Type> = Extract<RunEvent, { type: Type }>;
export type Finding = EventOf<"triage" | "reflection" | "skill" | "approval" | "question" | "message">;

export interface Call {
  kind: "model" | "tool";
  id: string;
  node: string;
  agent: string;
  scope: string | null;
  name: string;
  start: number;
  end?: number;
  /** False when it failed, was refused or was cut off. */
  ok?: boolean;
  purpose?: string;
  usage?: Tally;
  args?: Record<string, unknown>;
  result?: string;
  gradings?: EventOf<"grading">[];
  /** For a delegation: the subagent's own work. */
  work?: Work & { task: string };
}

export type Item =
  { kind: "text"; text: string } | { kind: "notice"; text: string } | { kind: "finding"; event: Finding } | Call;

export interface Work {
  agent: string;
  items: Item[];
  plan: Todo[];
}

export interface Timeline {
  /** Each node's main agent, in the order that they began. */
  works: Map<string, Work>;
  calls: Call[];
  nodes: Record<string, NodeStatus>;
  usage: Map<string, Usage>;
}

export function buildTimeline(events: readonly RunEvent[]): Timeline {
  const timeline: Timeline = { works: new Map(), calls: [], nodes: {}, usage: new Map() };
  const calls = new Map<string, Call>();
  const streaming = new Map<Work, { kind: "text"; text: string }>();
  const openModelCalls = new Map<Work, Call>();

  function workOf({ node, agent, lane }: { node: string; agent: string; lane: string | null }): Work {
    const delegated = lane ? calls.get(lane)?.work : undefined;
    const work = delegated ?? timeline.works.get(node) ?? { agent, items: [], plan: [] };
    if (!delegated) timeline.works.set(node, work);
    return work;
  }

  function discardText(work: Work) {
    work.items = work.items.filter((item) => item !== streaming.get(work));
    streaming.delete(work);
  }

  function cutOff(call: Call | undefined, at: number) {
    if (call && call.end === undefined) Object.assign(call, { end: at, ok: false });
  }

  for (const event of events) {
    if (event.type === "run" || event.type === "decision") continue;
    if (event.type === "node_started" || event.type === "node_finished") {
      const status = event.type === "node_started" ? "running" : event.status;
      timeline.nodes[event.node] = status;
      if (status === "running" || status === "waiting") continue;
      for (const call of calls.values()) if (call.node === event.node) cutOff(call, event.at);
      continue;
    }
    const work = workOf(event);
    const place = { node: event.node, agent: event.agent, scope: event.lane, start: event.at };
    switch (event.type) {
      case "model_started": {
        const call: Call = { ...place, kind: "model", id: event.call_id, name: event.model, purpose: event.purpose };
        calls.set(call.id, call);
        if (["tool", "embedding", "transcription"].includes(event.purpose)) break;
        // An agent makes one call at a time, so one that is still open was cut off, and its text is void.
        cutOff(openModelCalls.get(work), event.at);
        discardText(work);
        openModelCalls.set(work, call);
        break;
      }
      case "usage":
        Object.assign(calls.get(event.call_id) ?? {}, { end: event.at, ok: true, usage: event.call });
        timeline.usage.set(event.node, event.usage);
        if (openModelCalls.get(work)?.id === event.call_id) streaming.delete(work);
        break;
      case "token": {
        const item = streaming.get(work) ?? { kind: "text", text: "" };
        if (!streaming.has(work)) work.items.push(item);
        streaming.set(work, item);
        item.text += event.text;
        break;
      }
      case "tokens_discarded":
        discardText(work);
        break;
      case "tool_started":
      case "tool_finished": {
        // After a pause or a restart, a call starts again under the same id.
        const call = calls.get(event.call_id) ?? { ...place, kind: "tool", id: event.call_id, name: event.tool };
        if (!calls.has(call.id)) work.items.push(call);
        calls.set(call.id, call);
        if (event.type === "tool_started") call.args = event.args;
        else Object.assign(call, { end: event.at, ok: event.ok, result: event.result });
        break;
      }
      case "subagent_started": {
        const call = calls.get(event.lane ?? "");
        if (call) call.work ??= { agent: event.agent, task: event.task, items: [], plan: [] };
        break;
      }
      case "grading": {
        const call = calls.get(event.call_id);
        if (call) call.gradings = [...(call.gradings ?? []), event];
        break;
      }
      case "triage":
      case "reflection":
      case "skill":
      case "approval":
      case "question":
      case "message":
        work.items.push({ kind: "finding", event });
        break;
      case "plan":
        work.plan = event.todos;
        break;
      case "notice":
        if (event.kind === "sent_back" && work.items.at(-1)?.kind === "text") work.items.pop();
        if (event.kind === "retry" || event.kind === "fallback") cutOff(openModelCalls.get(work), event.at);
        work.items.push({ kind: "notice", text: event.text });
        break;
    }
  }
  return { ...timeline, calls: [...calls.values()] };
}

/** Adds up as the server does: a cost is unknown only when no call had a price. */
export function sumTallies(parts: Iterable<Tally>): Tally {
  const listed = [...parts];
  const total = (key: keyof Tally) => listed.reduce((sum, part) => sum + (part[key] ?? 0), 0);
  return {
    input_tokens: total("input_tokens"),
    output_tokens: total("output_tokens"),
    total_tokens: total("total_tokens"),
    cache_read_tokens: total("cache_read_tokens"),
    cache_write_tokens: total("cache_write_tokens"),
    reasoning_tokens: total("reasoning_tokens"),
    llm_calls: total("llm_calls"),
    unpriced_calls: total("unpriced_calls"),
    unreported_calls: total("unreported_calls"),
    interrupted_calls: total("interrupted_calls"),
    estimated_tokens: total("estimated_tokens"),
    estimated_cost_usd: total("estimated_cost_usd"),
    cost_usd: total("llm_calls") > 0 && total("unpriced_calls") === total("llm_calls") ? null : total("cost_usd"),
  };
}
