import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { refresh } from "../api/queries";

export const useStop = () =>
  useMutation({
    mutationFn: (id: string) => api.POST("/api/v1/runs/{id}/stop", { params: { path: { id } } }),
    onSettled: () => refresh("runs"),
  });
