import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { TriggerStatus, WorkflowNode } from "../api/types";
import { edit, useEditor } from "../editor/store";

const POLL_MS = 1500;

/** With the reason why it is off, if that is not the Active switch. */
export type ShownStatus = TriggerStatus & { heldBy?: "pause" | "draft" };

export const setActive = (active: boolean) => edit((before) => ({ ...before, active }));

/** The trigger as the server has it. Until a new node or a switch has been saved, it shows where that leads. */
export function useTrigger(node: WorkflowNode): ShownStatus | undefined {
  const id = useEditor((state) => state.workflow.id);
  const isActive = useEditor((state) => state.workflow.active);
  const isPaused = useEditor((state) => state.workflow.paused);
  const isHeldBack = useEditor((state) => state.draft?.differs);
  const { data: statuses, error } = useQuery({
    queryKey: ["triggers", id],
    queryFn: () => data(api.GET("/api/v1/workflows/{id}/triggers", { params: { path: { id } } })),
    refetchInterval: POLL_MS,
  });
  const unsaved: TriggerStatus = { node: node.id, type: node.type, state: "off", detail: "", name: null, facts: {} };
  const status = statuses?.find((each) => each.node === node.id) ?? unsaved;
  if (error) return { ...unsaved, name: status.name, state: "problem", detail: error.message };
  if (!statuses) return undefined;
  if (status === unsaved && isHeldBack) return { ...status, heldBy: "draft" };
  if (status.state !== "off" || !isActive) return status;
  return isPaused ? { ...status, heldBy: "pause" } : { ...status, state: "connecting" };
}
