import { expect, it } from "vitest";
import declarations from "../../../schemas/node-types.json";
import type { NodeType } from "../api/types";
import { subtitle } from "./subtitle";

const typeOf = (name: string) => declarations.find(({ type }) => type === name) as NodeType;

it.each([
  [{ suggestions: ["Hello"] }, "1\u00a0suggestion"],
  [{ allowed_origins: ["https://a.example"] }, "1\u00a0site that may embed it"],
  [{ allowed_origins: ["https://a.example", "https://b.example"] }, "2\u00a0sites that may embed it"],
])("counts %j on a node's card", (config, expected) => {
  const node = { id: "chat", type: "trigger_chat", config: { public: true, ...config } };
  expect(subtitle(node, typeOf(node.type))).toBe(`Public page, ${expected}`);
});

it.each([
  ["leaves out a setting that is hidden", { type: "trigger_chat", config: { suggestions: ["Hello"] } }, "Trigger"],
  ["names the chosen methods", { type: "http_request", config: { methods: ["GET", "POST"] } }, "GET, POST"],
  ["names the type of a renamed node", { type: "knowledge", label: "Policies" }, "Knowledge"],
])("%s", (_claim, node, expected) => {
  expect(subtitle({ id: "node", ...node }, typeOf(node.type))).toBe(expected);
});
