import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { Check, Workflow } from "../api/types";
import { useEditor, useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";

/** The live version and its check. They are what is on screen, unless a draft differs. */
export function useLive(): { workflow: Workflow; check: Check } {
  const onScreen = { workflow: useWorkflow(), check: useCheck() };
  const draft = useEditor((state) => state.draft);
  const { id } = onScreen.workflow;
  const { data: stored } = useQuery({
    queryKey: ["live", id, draft?.revision],
    queryFn: async () => {
      const workflow = await data(api.GET("/api/v1/workflows/{id}", { params: { path: { id } } }));
      return { workflow, check: await data(api.POST("/api/v1/workflow-checks", { body: workflow })) };
    },
    enabled: !!draft?.differs,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (draft?.differs && stored) || onScreen;
}
