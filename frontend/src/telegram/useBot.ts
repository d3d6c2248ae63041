import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { BotStatus, Workflow, WorkflowNode } from "../api/types";
import { useEditor } from "../editor/store";

const POLL_MS = 1500;

export const isBot = (node: WorkflowNode) => node.type === "trigger_telegram";

/** No step of undo, which should never start or stop a bot. */
export function setActive(active: boolean) {
  const switched = (workflow: Workflow) => ({ ...workflow, active });
  useEditor.setState(({ workflow, past, future }) => ({
    workflow: switched(workflow),
    past: past.map(switched),
    future: future.map(switched),
  }));
}

/** The bot as the server has it. Until a switch has been saved, it shows where that leads. */
export function useBot(): BotStatus | undefined {
  const id = useEditor((state) => state.workflow.id);
  const isActive = useEditor((state) => state.workflow.active);
  const { data: bot, error } = useQuery({
    queryKey: ["bot", id],
    queryFn: () => data(api.GET("/api/v1/workflows/{id}/telegram", { params: { path: { id } } })),
    refetchInterval: POLL_MS,
  });
  if (error) return { username: bot?.username ?? null, strangers: [], state: "problem", detail: error.message };
  return bot?.state === "off" && isActive ? { ...bot, state: "connecting" } : bot;
}
