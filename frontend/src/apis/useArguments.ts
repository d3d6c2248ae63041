import { useMutation } from "@tanstack/react-query";
import type { WorkflowNode } from "../api/types";
import { argumentsOf, testTool, useOfferedTools } from "../settings/listedTools";
import { asConfig, asList } from "../settings/schema";
import { asToolName, chosenOf, specOf, useListing } from "./openapi";

/** The arguments of a node's tools, fixed or not, as far as they are known. `ask` has an MCP server name its own. */
export function useArguments(node: WorkflowNode) {
  const { data: listing } = useListing(specOf(node));
  const offered = useOfferedTools()(node);
  const ask = useMutation({
    mutationFn: () => testTool({ ...node, config: { ...node.config, fixed_arguments: undefined } }),
  });
  const { path = "", parameters, tools } = node.config ?? {};
  const chosen = chosenOf(node).map(asToolName);
  const isServer = node.type === "mcp_server";
  const isOffered = (name: string) => !asList(tools).length || asList(tools).includes(name);
  const names = [
    ...[...String(path).matchAll(/\{([^{}]+)\}/g)].map(([, name = ""]) => name),
    ...asList(parameters).map((each) => String(asConfig(each).name ?? "").trim()),
    ...(listing?.operations ?? []).flatMap((each) => (chosen.includes(each.name) ? each.arguments : [])),
    ...(isServer ? (offered ?? []) : []).flatMap((each) => (isOffered(each.name) ? argumentsOf(each) : [])),
  ];
  return { names: [...new Set(names.filter(Boolean))], ask: isServer && !offered ? ask : undefined };
}
