import { useMutation, useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { queryClient, refresh } from "../api/queries";
import { saveNow } from "../editor/autosave";
import { useWorkflow } from "../editor/store";
import { isUnderWay, type SuiteRun } from "./cases";
import { useCases } from "./useCases";

const LOOK_MS = 700;

/** The open workflow's cases, their results and their latest run. */
export function useSuite() {
  const workflow = useWorkflow();
  const { id } = workflow;
  const params = { path: { id } };
  const cases = useCases(id);

  const run = useQuery({
    queryKey: ["test-run", id],
    queryFn: async () => {
      const before = queryClient.getQueryData<SuiteRun | null>(["test-run", id]);
      const now = await data(api.GET("/api/v1/workflows/{id}/test-run", { params }));
      // The results first, so that a run never shows as finished beside those from before it.
      if (before && (now?.done !== before.done || now.status !== before.status)) await refresh("test-results", id);
      return now;
    },
    refetchInterval: ({ state }) => isUnderWay(state.data) && LOOK_MS,
  });

  // After any edit they are unknown until the server has said which still hold, and none is kept for later.
  const results = useQuery({
    queryKey: ["test-results", id, workflow, cases.data?.revision],
    queryFn: async () => {
      await saveNow();
      return data(api.GET("/api/v1/workflows/{id}/test-results", { params }));
    },
    enabled: !!cases.data,
    gcTime: 0,
  });

  const start = useMutation({
    mutationFn: async (body: { cases?: string[]; live?: boolean }) => {
      await saveNow();
      return data(api.POST("/api/v1/workflows/{id}/test-run", { params, body }));
    },
    onSuccess: (started) => queryClient.setQueryData(["test-run", id], started),
    onError: () => void run.refetch(),
    meta: { showsOwnError: true },
  });

  const stop = useMutation({
    mutationFn: () => api.DELETE("/api/v1/workflows/{id}/test-run", { params }),
    onSuccess: () => run.refetch(),
  });

  return {
    file: cases.data?.file,
    error: cases.error ?? results.error ?? run.error,
    results: results.isError ? undefined : results.data,
    run: run.data,
    isBusy: start.isPending || isUnderWay(run.data),
    start,
    stop,
  };
}

export type Suite = ReturnType<typeof useSuite>;
