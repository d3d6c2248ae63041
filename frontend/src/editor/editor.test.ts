import { describe, expect, it } from "vitest";
import declarations from "../../../schemas/node-types.json";
import type { Config, NodeType, Workflow } from "../api/types";
import { withAtOnceOf, type LiveAccess } from "./atOnce";
import { copyOf, fragmentOf, merged, nodeById, withNode, without } from "./graph";
import { tidy, widthOf } from "./layout";
import { withBothChanges } from "./merge";
import { linked, namesOf, removed, withOwnTitles } from "./names";
import { edit, open, redo, undo, useEditor } from "./store";
import { IN, OUT, refusal, typesThatFit, withEdge } from "./wiring";

const types = new Map((declarations as NodeType[]).map((type) => [type.type, type]));

const workflow: Workflow = {
  format: 1,
  id: "w",
  nodes: [
    { id: "chat", type: "trigger_chat" },
    { id: "model", type: "ai_model" },
    { id: "other", type: "scripted_model" },
    { id: "calc", type: "calculator" },
    { id: "clock", type: "datetime" },
    { id: "agent", type: "deep_agent" },
    {
      id: "second",
      type: "deep_agent",
      config: { system_prompt: "The agent said {{ agent.output }} to {{ chat.agent }}" },
    },
  ],
  edges: [
    { source: "chat", target: "agent" },
    { source: "agent", target: "second" },
    { source: "model", target: "agent", label: "llm" },
    { source: "calc", target: "agent", label: "tool" },
    { source: "clock", target: "agent", label: "tool" },
    { source: "other", target: "second", label: "llm" },
  ],
};

describe("wiring", () => {
  it.each([
    [{ source: "calc", target: "second", label: "tool" }, undefined],
    [{ source: "calc", target: "second", label: "llm" }, "Calculator goes into the Tools handle."],
    [{ source: "chat", target: "second", label: "tool" }, "Chat goes into the input on the left."],
    [{ source: "agent", target: "chat" }, "Deep Agent cannot be connected to Chat."],
    [{ source: "chat", target: "agent" }, "These are already connected."],
    [{ source: "second", target: "agent" }, "That would make a loop."],
  ])("judges %o", (edge, reason) => expect(refusal(workflow, types, edge)).toBe(reason));

  it("offers the types that fit a handle", () => {
    const fitting = (type: string, handle: string) =>
      typesThatFit(types, types.get(type), handle).map((each) => each.type);
    expect(fitting("deep_agent", "llm")).toEqual(["ai_model", "scripted_model"]);
    expect(fitting("deep_agent", IN)).toEqual([
      "deep_agent",
      "reply",
      "switch",
      "trigger_chat",
      "trigger_schedule",
      "trigger_telegram",
      "trigger_webhook",
    ]);
    expect(fitting("calculator", OUT)).toEqual(["deep_agent"]);
  });

  it("replaces the model on a handle that takes one", () => {
    const { edges } = withEdge(workflow, types, { source: "other", target: "agent", label: "llm" });
    expect(edges?.filter((edge) => edge.target === "agent" && edge.label === "llm")).toEqual([
      { source: "other", target: "agent", label: "llm" },
    ]);
  });
});

describe("editing", () => {
  it("removes a node's edges with it", () => {
    expect(without(workflow, new Set(["agent"])).edges).toEqual([{ source: "other", target: "second", label: "llm" }]);
  });

  it("gives a copy new ids, in its edges and its templates too", () => {
    const copy = copyOf(fragmentOf(workflow, new Set(["agent", "second"])), workflow);
    const [agent, second] = copy.nodes;
    expect(copy.edges).toEqual([{ source: agent.id, target: second.id }]);
    expect(second.config?.system_prompt).toBe(`The agent said {{ ${agent.id}.output }} to {{ chat.agent }}`);
    expect(new Set(merged(workflow, copy).nodes.map((node) => node.id)).size).toBe(9);
  });

  it("undoes a burst of typing as one step", () => {
    open(workflow, types);
    for (const name of ["a", "ab", "abc"]) edit((before) => ({ ...before, name }), "name");
    undo();
    expect(useEditor.getState().workflow).toBe(workflow);
    redo();
    expect(useEditor.getState().workflow.name).toBe("abc");
  });

  it("never undoes what acts at once, and makes no step of it", () => {
    open(withNode(workflow, "chat", { config: { public: true } }), types);
    edit((before) => ({ ...before, name: "Shop" }));
    edit((before) => withNode(before, "chat", { config: {} }));
    edit((before) => ({ ...before, active: true, limits: { daily_messages: 5 } }));
    undo();
    const undone = useEditor.getState().workflow;
    expect(undone.name).toBeUndefined();
    expect(nodeById(undone, "chat")?.config).toEqual({});
    expect(undone).toMatchObject({ active: true, limits: { daily_messages: 5 } });
  });

  it("brings a Chat back as public only if its page is still on", () => {
    const withPage = withNode(workflow, "chat", { config: { public: true } });
    const withoutChat = without(withPage, new Set(["chat"]));
    const back = (live: LiveAccess) => nodeById(withAtOnceOf(withoutChat, withPage, types, live), "chat")?.config;
    expect(back({ chat: { public: true } })).toEqual({ public: true });
    expect(back({ chat: { public: null } })).toEqual({});
    expect(back({})).toEqual({});
  });

  it("tidies so that no two nodes overlap, and the flow runs to the right", () => {
    const boxes = tidy(workflow, types).nodes.map((node) => ({
      id: node.id,
      x: 0,
      y: 0,
      ...node.position,
      width: widthOf(node, types),
    }));
    const overlapping = boxes.filter((a) =>
      boxes.some((b) => a !== b && a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < 150),
    );
    expect(overlapping).toEqual([]);
    expect(boxes.filter((box) => box.y === boxes[0].y).map((box) => box.id)).toEqual(["chat", "agent", "second"]);
  });
});

describe("names", () => {
  const named = withNode(workflow, "agent", { label: "Löser 1" });
  const promptOf = (from: Workflow) => nodeById(from, "second")?.config?.system_prompt;

  it("never takes a reserved word, an id or another node's name", () => {
    const labels = ["user", "chat", "Twin", "Twin", "2 step"];
    const nodes = labels.map((label, at) => ({ id: `n${at}`, type: "deep_agent", label }));
    const names = namesOf({ ...workflow, nodes: [...workflow.nodes, ...nodes] }, types);
    expect([...names.values()]).toEqual(["user_2", "chat_2", "Twin", "Twin_2", "_2_step"]);
  });

  it("gives a copy a title of its own", () => {
    const copy = copyOf(fragmentOf(named, new Set(["agent", "second"])), named);
    const { nodes } = withOwnTitles(merged(named, copy), types, copy.nodes);
    expect(nodes.slice(-2).map((node) => node.label)).toEqual(["Löser 2", "Deep Agent 2"]);
  });

  it("leaves a removed node's name in an expression, and ties it to the next node of that name", () => {
    const gone = removed(named, types, new Set(["agent"]));
    expect(promptOf(gone)).toBe("The agent said {{ Löser_1.output }} to {{ chat.agent }}");
    const back = linked(
      { ...gone, nodes: [...gone.nodes, { id: "new", type: "deep_agent", label: "Löser 1" }] },
      types,
    );
    expect(promptOf(back)).toBe("The agent said {{ new.output }} to {{ chat.agent }}");
  });
});

describe("two tabs' changes", () => {
  const set = (config: Config) => withNode(workflow, "agent", { config });
  const list = (...names: string[]) => set({ subagents: names.map((name) => ({ name })) });

  it("keeps both when they touch different settings", () => {
    const both = withBothChanges(workflow, set({ enable_todos: true }), set({ max_seconds: 9 }));
    expect(both).toEqual(set({ enable_todos: true, max_seconds: 9 }));
  });

  it("keeps both when they touch different items of a list, or add to it", () => {
    expect(withBothChanges(list("a", "b"), list("A", "b", "c"), list("a", "B", "d"))).toEqual(list("A", "B", "d", "c"));
    expect(withBothChanges(list("a", "b"), list("a"), list("A", "b"))).toEqual(list("A"));
  });

  it("follows an item that the other has moved, or whose neighbour it has removed", () => {
    expect(withBothChanges(list("a", "b"), list("b", "a"), list("A", "b"))).toEqual(list("b", "A"));
    expect(withBothChanges(list("a", "b", "c"), list("b", "c"), list("a", "b", "C"))).toEqual(list("b", "C"));
  });

  it("brings back no item that either has removed", () => {
    expect(withBothChanges(list("a", "b", "c"), list("b", "c"), list("a", "b"))).toEqual(list("b"));
  });

  it("gives up on two new orders, and on a change to a removed item", () => {
    expect(withBothChanges(list("a", "b", "c"), list("b", "a", "c"), list("a", "c", "b"))).toBeUndefined();
    expect(withBothChanges(list("a", "b"), list("b"), list("A", "b"))).toBeUndefined();
  });

  it("gives up on one setting changed twice, and on a change or an edge to a removed node", () => {
    const lacking = without(workflow, new Set(["agent", "clock"]));
    const wired = { ...workflow, edges: [...(workflow.edges ?? []), { source: "clock", target: "second" }] };
    expect(withBothChanges(workflow, set({ max_seconds: 1 }), set({ max_seconds: 2 }))).toBeUndefined();
    expect(withBothChanges(workflow, set({ max_seconds: 1 }), lacking)).toBeUndefined();
    expect(withBothChanges(workflow, wired, lacking)).toBeUndefined();
  });
});
