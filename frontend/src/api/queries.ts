import { MutationCache, QueryClient, useQuery } from "@tanstack/react-query";
import { create } from "zustand";
import { toast } from "../ui/Toasts";
import { api, data } from "./client";
import { inEveryTab } from "./otherTabs";
import { useToken } from "./token";
import type { Connection, NodeType, NodeTypes } from "./types";

export const queryClient = new QueryClient({
  // The server is usually on this machine, so being offline changes nothing.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  mutationCache: new MutationCache({
    onError: (error, _input, _context, mutation) => {
      if (!mutation.meta?.showsOwnError) toast(error.message, "bad");
    },
  }),
});

// Nothing that one person has loaded is shown to the next.
useToken.subscribe((now, before) => now.token !== before.token && queryClient.clear());

export const refresh = (...queryKey: unknown[]) => queryClient.invalidateQueries({ queryKey });

const byType = (types: NodeType[]): NodeTypes => new Map(types.map((type) => [type.type, type]));

export const useNodeTypesQuery = () =>
  useQuery({
    queryKey: ["node-types"],
    queryFn: async () => byType(await data(api.GET("/api/v1/node-types"))),
    staleTime: Infinity,
  });

/** The pages are shown only once these have loaded. */
export const useNodeTypes = () => useNodeTypesQuery().data as NodeTypes;

export const useProviders = () =>
  useQuery({ queryKey: ["providers"], queryFn: () => data(api.GET("/api/v1/providers")) }).data;

export const useCredentials = () =>
  useQuery({ queryKey: ["credentials"], queryFn: () => data(api.GET("/api/v1/credentials")) }).data;

export const useKeyKinds = () =>
  useQuery({ queryKey: ["key-kinds"], queryFn: () => data(api.GET("/api/v1/credential-kinds")) }).data;

/** It changes whenever a key does, and a test's result holds only until then. */
export const useKeysVersion = create(() => 0);

export const keysChanged = inEveryTab("keys", () => {
  useKeysVersion.setState((version) => version + 1);
  return Promise.all([refresh("credentials"), refresh("check"), refresh("models")]);
});

export const listModels = (body: Connection) => data(api.POST("/api/v1/connection-tests", { body }));
