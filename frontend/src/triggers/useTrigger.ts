import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { TriggerStatus, Workflow, WorkflowNode } from "../api/types";
import { useEditor } from "../editor/store";

const POLL_MS = 1500;

/** No step of undo, which should never start or stop a trigger. */
export function setActive(active: boolean) {
  const switched = (workflow: Workflow) => ({ ...workflow, active });
  useEditor.setState(({ workflow, past, future }) => ({
    workflow: switched(workflow),
    past: past.map(switched),
    future: future.map(switched),
  }));
}

/** The trigger as the server has it. Until a new node or a switch has been saved, it shows where that leads. */
export function useTrigger(node: WorkflowNode): TriggerStatus | undefined {
  const id = useEditor((state) => state.workflow.id);
  const isActive = useEditor((state) => state.workflow.active);
  const { data: statuses, error } = useQuery({
    queryKey: ["triggers", id],
    queryFn: () => data(api.GET("/api/v1/workflows/{id}/triggers", { params: { path: { id } } })),
    refetchInterval: POLL_MS,
  });
  const unsaved: TriggerStatus = { node: node.id, type: node.type, state: "off", detail: "", name: null, facts: {} };
  const status = statuses?.find((each) => each.node === node.id) ?? unsaved;
  if (error) return { ...unsaved, name: status.name, state: "problem", detail: error.message };
  if (!statuses) return undefined;
  return status.state === "off" && isActive ? { ...status, state: "connecting" } : status;
}
