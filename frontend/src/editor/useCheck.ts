import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { createContext, useContext, useMemo, useState } from "react";
import { api, data } from "../api/client";
import type { Check, Workflow } from "../api/types";
import { useDebounced } from "../ui/useDebounced";

const UNCHECKED: Check = { problems: [], warnings: [], tools: {} };

export const CheckContext = createContext(UNCHECKED);
export const useCheck = () => useContext(CheckContext);

/** The server's validation of the workflow as it is on screen, so that the rules exist once. */
export function useCheckOf(workflow: Workflow): Check {
  const meaning = useMemo(() => {
    const nodes = workflow.nodes.map((node) => ({ ...node, position: undefined, label: undefined }));
    return JSON.stringify({ ...workflow, name: undefined, nodes });
  }, [workflow]);
  const settled = useDebounced(meaning, 300);
  const check = useQuery({
    queryKey: ["check", settled],
    queryFn: ({ signal }) =>
      data(api.POST("/api/v1/workflow-checks", { body: JSON.parse(settled) as Workflow, signal })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // While the server is away, its last word stands.
  const [last, setLast] = useState(UNCHECKED);
  if (check.data && check.data !== last) setLast(check.data);
  return check.data ?? last;
}
