import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { BotStatus, WorkflowNode } from "../api/types";
import { edit, useEditor } from "../editor/store";

const POLL_MS = 1500;

export const isBot = (node: WorkflowNode) => node.type === "trigger_telegram";

export const setActive = (active: boolean) => edit((before) => ({ ...before, active }));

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
