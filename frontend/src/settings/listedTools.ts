import { create } from "zustand";
import { api, data } from "../api/client";
import type { Config, OfferedTool, WorkflowNode } from "../api/types";
import { useCustomers } from "../chat/customers";
import { useEditor } from "../editor/store";
import { asConfig } from "./schema";

/** The tools that a server named when it was last asked, by how it is reached. A command may hold a key, so it is not stored. */
const useListed = create<Record<string, OfferedTool[]>>(() => ({}));

const serverOf = ({ type, config = {} }: WorkflowNode) =>
  JSON.stringify([type, config.command, config.url, config.args, config.spec, config.operations]);

export function useOfferedTools() {
  const servers = useListed();
  return (node: WorkflowNode): OfferedTool[] | undefined => servers[serverOf(node)];
}

export const argumentsOf = (tool?: OfferedTool) => [
  ...Object.keys(asConfig(tool?.parameters.properties)),
  ...(tool?.fixed ?? []),
];

export function useListedTools() {
  const offeredBy = useOfferedTools();
  return (node: WorkflowNode) => offeredBy(node)?.map((tool) => tool.name);
}

/** All of a server's tools are listed, whichever of them its settings name, rightly or wrongly. */
export const asTested = (node: WorkflowNode): WorkflowNode =>
  node.type === "mcp_server" ? { ...node, config: { ...node.config, tools: undefined, read_only: undefined } } : node;

/** Connects to it, and with `call`, really calls one of its tools. */
export async function testTool(node: WorkflowNode, call?: { tool: string; args: Config }) {
  const claims = useCustomers.getState().last;
  const body = { workflow: useEditor.getState().workflow.id, node: asTested(node), claims, ...call };
  const trial = await data(api.POST("/api/v1/tool-tests", { body }));
  useListed.setState({ [serverOf(node)]: trial.tools });
  return trial;
}
