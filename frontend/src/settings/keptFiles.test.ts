import { expect, it } from "vitest";
import { withLastingFiles } from "./keptFiles";

const memory = { conversation_memory: true };
const files = { enable_filesystem: true };
const both = { ...memory, ...files };

it.each([
  ["Files beside memory", memory, both, "conversation"],
  ["memory beside Files", files, both, "conversation"],
  ["Files alone", {}, files, undefined],
  ["a backend that was chosen", files, { ...both, filesystem_backend: "store" }, "store"],
  ["a choice of one message", { ...both, filesystem_backend: "conversation" }, both, undefined],
])("keeps files as it should after %s", (_change, before, after, backend) => {
  expect(withLastingFiles(before, after).filesystem_backend).toBe(backend);
});
