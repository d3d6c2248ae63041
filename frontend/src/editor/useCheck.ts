import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { createContext, useContext, useMemo, useState } from "react";
import { api, data } from "../api/client";
import { useNodeTypes } from "../api/queries";
import type { Check, NodeTypes, Problem, Workflow } from "../api/types";
import { useDebounced } from "../ui/useDebounced";
import { problemMessage } from "./names";

const UNCHECKED: Check = { problems: [], warnings: [], tools: {}, arguments: {}, terms: [] };

export const CheckContext = createContext(UNCHECKED);
export const useCheck = () => useContext(CheckContext);

/** Its errors, and then its warnings. */
export function useProblemsOf(node: string): Problem[] {
  const { problems, warnings } = useCheck();
  return [...problems, ...warnings].filter((problem) => problem.node === node);
}

function worded(check: Check, workflow: Workflow, types: NodeTypes): Check {
  const reword = (problem: Problem) => ({ ...problem, message: problemMessage(problem, workflow, types) });
  return { ...check, problems: check.problems.map(reword), warnings: check.warnings.map(reword) };
}

/** The server's validation of the workflow as it is on screen, so that the rules exist once. */
export function useCheckOf(workflow: Workflow): Check {
  const meaning = useMemo(() => {
    const nodes = workflow.nodes.map((node) => ({ ...node, position: undefined, label: undefined }));
    return JSON.stringify({ ...workflow, name: undefined, nodes });
  }, [workflow]);
  const settled = useDebounced(meaning, 300);
  const types = useNodeTypes();
  const check = useQuery({
    queryKey: ["check", settled],
    queryFn: ({ signal }) =>
      data(api.POST("/api/v1/workflow-checks", { body: JSON.parse(settled) as Workflow, signal })),
    // An equal result keeps its identity, so dragging one node does not redraw all the others.
    select: (found) => worded(found, workflow, types),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // While the server is away, its last word stands.
  const [last, setLast] = useState(UNCHECKED);
  if (check.data && check.data !== last) setLast(check.data);
  return check.data ?? last;
}
