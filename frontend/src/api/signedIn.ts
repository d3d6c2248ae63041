import { useQuery } from "@tanstack/react-query";
import { api, data } from "./client";
import type { SignedIn } from "./types";

export const useSignedInQuery = () =>
  useQuery({ queryKey: ["me"], queryFn: () => data(api.GET("/api/v1/me")), staleTime: Infinity });

/** The pages are shown only once this has loaded. */
export const useSignedIn = () => useSignedInQuery().data as SignedIn;

export const useIsStaff = () => useSignedIn().role === "staff";
