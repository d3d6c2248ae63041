import { useMutation, useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { refresh } from "../api/queries";

/** Under "runs", as a run may set or cancel one. */
export const useSchedules = (query: { workflow?: string; user?: string; chat?: string | null; paused?: boolean }) =>
  useQuery({
    queryKey: ["runs", "schedules", query],
    queryFn: () => data(api.GET("/api/v1/schedules", { params: { query } })),
    refetchInterval: 4000,
  }).data ?? [];

export const useResume = () =>
  useMutation({
    mutationFn: (id: string) => api.POST("/api/v1/schedules/{id}/resume", { params: { path: { id } } }),
    onSettled: () => Promise.all([refresh("runs", "schedules"), refresh("triggers")]),
  });

export const useCancelReminder = () =>
  useMutation({
    mutationFn: (id: string) => api.DELETE("/api/v1/schedules/{id}", { params: { path: { id } } }),
    onSettled: () => refresh("runs", "schedules"),
  });
