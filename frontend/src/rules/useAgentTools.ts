import { useMutation, useQueries } from "@tanstack/react-query";
import type { WorkflowNode } from "../api/types";
import { listingOf, specOf } from "../apis/openapi";
import { sourcesOf } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { argumentsOf, testTool, useOfferedTools } from "../settings/listedTools";

/** An agent's tools with their arguments, as far as they are known. `ask` has its MCP servers name theirs. */
export function useAgentTools(agent: WorkflowNode) {
  const check = useCheck();
  const offeredBy = useOfferedTools();
  const owners = [...sourcesOf(useWorkflow(), agent.id, "tool"), agent];
  const listings = useQueries({ queries: owners.map((owner) => listingOf(specOf(owner))) });

  function toolsOf(owner: WorkflowNode) {
    const offered = offeredBy(owner) ?? [];
    const named = check.tools[owner.id] ?? [];
    return (named.length ? named : offered.map((tool) => tool.name)).map((name): [string, string[]] => {
      const operation = listings[owners.indexOf(owner)]?.data?.operations.find((each) => each.name === name);
      const listed = operation?.arguments ?? argumentsOf(offered.find((tool) => tool.name === name));
      return [name, check.arguments[owner.id]?.[name] ?? listed];
    });
  }

  const unasked = owners.filter((owner) => check.tools[owner.id]?.length === 0 && !offeredBy(owner));
  const ask = useMutation({ mutationFn: () => Promise.all(unasked.map((server) => testTool(server))) });
  return { tools: new Map(owners.flatMap(toolsOf)), isIncomplete: unasked.length > 0, ask };
}
