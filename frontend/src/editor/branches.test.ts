import { expect, it } from "vitest";
import declarations from "../../../schemas/node-types.json";
import type { NodeType, Workflow } from "../api/types";
import { withSettings } from "./branches";
import { nodeById } from "./graph";
import { tidy } from "./layout";

const types = new Map((declarations as NodeType[]).map((type) => [type.type, type]));

const WORKFLOW: Workflow = {
  format: 1,
  id: "w",
  nodes: [
    { id: "sort", type: "switch", config: { rules: [{ port: "pay" }, { port: "ship" }] } },
    ...["rest", "shipping", "paying"].map((id) => ({ id, type: "reply" })),
  ],
  edges: [
    { source: "sort", target: "shipping", port: "ship" },
    { source: "sort", target: "rest", port: "otherwise" },
    { source: "sort", target: "paying", port: "pay" },
  ],
};

/** By target, the port that its edge leaves by. Each step has the rules' names, and null for a rule just added. */
function wiresAfter(...steps: (string | null)[][]) {
  const { edges = [] } = steps.reduce(
    (before, ports) =>
      withSettings(before, types, "sort", { rules: ports.map((port) => (port === null ? {} : { port })) }),
    WORKFLOW,
  );
  return Object.fromEntries(edges.filter((edge) => edge.target !== "rest").map((edge) => [edge.target, edge.port]));
}

it("removes a wire with its rule, so that a new rule starts unwired", () => {
  expect(wiresAfter(["ship"], ["ship", null], ["ship", "n"])).toEqual({ shipping: "ship" });
});

it("keeps a wire while another rule has its branch", () => {
  expect(wiresAfter(["pay", "ship", "pay"], ["ship", "pay"])).toEqual({ paying: "pay", shipping: "ship" });
});

it("follows a name that is typed through a blank, or through another rule's name", () => {
  const typing = ["", "p", "pa", "pay", "pay2"].map((name) => ["pay", name]);
  expect(wiresAfter(...typing)).toEqual({ paying: "pay", shipping: "pay2" });
});

it("does not give a new rule the wire of one whose name is blank", () => {
  const steps = [null, "n", "ne"].map((name) => ["pay", "", name]);
  expect(wiresAfter(["pay", ""], ...steps, ["pay", "post", "ne"])).toEqual({ paying: "pay", shipping: "post" });
});

it("keeps apart the wires of two rules whose names are blank, also when they move", () => {
  const blanked = [
    ["p", "ship"],
    ["", "ship"],
    ["", "p"],
    ["p", ""],
    ["", ""],
  ];
  expect(wiresAfter(...blanked)).toEqual({ shipping: "(rule 1)", paying: "(rule 2)" });
  expect(wiresAfter(...blanked, ["post", ""], ["post", "p"])).toEqual({ shipping: "post", paying: "p" });
});

it("removes the right wire with one of two equal rules", () => {
  const [first, second] = [{ port: "" }, { port: "" }];
  const { edges = [] } = [[first, { port: "ship" }], [first, second], [second]].reduce(
    (before, rules) => withSettings(before, types, "sort", { rules }),
    WORKFLOW,
  );
  expect(edges.map((edge) => edge.target)).toEqual(["shipping", "rest"]);
});

it("leaves the wires alone when rules are moved", () => {
  expect(wiresAfter(["ship", "pay"])).toEqual({ paying: "pay", shipping: "ship" });
});

it("tidies what follows the branches into their order", () => {
  const tidied = tidy(WORKFLOW, types);
  const heights = ["paying", "shipping", "rest"].map((id) => nodeById(tidied, id)?.position?.y ?? 0);
  expect(heights).toEqual(heights.toSorted((one, other) => one - other));
});
