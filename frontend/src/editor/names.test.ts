import { expect, it } from "vitest";
import declarations from "../../../schemas/node-types.json";
import type { NodeType, Problem, Workflow } from "../api/types";
import { problemMessage, problemWithPlace } from "./names";

const types = new Map((declarations as NodeType[]).map((type) => [type.type, type]));
const workflow: Workflow = { format: 1, id: "flow", nodes: [{ id: "agent", type: "deep_agent", label: "Pay $&" }] };
const problem = (fields: Partial<Problem>): Problem => ({
  node: null,
  setting: null,
  message: "",
  code: "invalid",
  ...fields,
});

it("shows a mentioned node by its title", () => {
  const given = problem({ message: "'agent' does not run before this node.", mentioned_nodes: ["agent"] });
  expect(problemMessage(given, workflow, types)).toBe("“Pay $&” does not run before this node.");
});

it("leaves a quoted word alone that only looks like a node's id", () => {
  const given = problem({ message: "no connected tool is named 'agent'." });
  expect(problemMessage(given, workflow, types)).toBe("no connected tool is named 'agent'.");
});

it("hides the keys of the workflow file", () => {
  const given = problem({ message: "Enter it under Prices ('prices').", mentioned_keys: ["prices"] });
  expect(problemMessage(given, workflow, types)).toBe("Enter it under Prices.");
});

it("names the place of a problem by its titles", () => {
  const given = problem({ node: "agent", setting: "subagents[0].name", message: "it is empty." });
  expect(problemWithPlace(given, workflow, types)).toBe("Pay $&, Subagents: it is empty.");
});
