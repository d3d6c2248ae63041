import { expect, it } from "vitest";
import declarations from "../../../schemas/node-types.json";
import type { NodeType } from "../api/types";
import { subtitle } from "./subtitle";

const chat = declarations.find(({ type }) => type === "trigger_chat") as NodeType;

it.each([
  [{ suggestions: ["Hello"] }, "1\u00a0suggestion"],
  [{ allowed_origins: ["https://a.example"] }, "1\u00a0site that may embed it"],
  [{ allowed_origins: ["https://a.example", "https://b.example"] }, "2\u00a0sites that may embed it"],
])("counts %j on a node's card", (config, expected) => {
  expect(subtitle({ id: "chat", type: chat.type, config }, chat)).toBe(expected);
});
