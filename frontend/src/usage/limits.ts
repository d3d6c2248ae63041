import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { LimitUse } from "../api/types";
import { formatDollars } from "../ui/format";

/** Those that an owner can set. */
export const LIMITS = {
  user_daily_messages: "Messages for each user",
  user_daily_cost_usd: "Dollars for each user",
  daily_messages: "Messages for all users",
  daily_cost_usd: "Dollars for all users",
} as const;

export type LimitName = keyof typeof LIMITS;

export const LIMIT_TITLES: Record<LimitUse["name"], string> = {
  ...LIMITS,
  guests_daily_messages: "Messages for all guests, by default",
  guests_daily_cost_usd: "Dollars for all guests, by default",
};

export const countsMessages = (name: LimitUse["name"]) => name.endsWith("_messages");

export const formatAmount = (name: LimitUse["name"], amount: number) =>
  countsMessages(name) ? amount.toLocaleString("en") : formatDollars(amount);

export const useLimits = () =>
  useQuery({
    queryKey: ["usage", "limits"],
    queryFn: () => data(api.GET("/api/v1/usage/limits")),
    refetchInterval: 30_000,
  }).data;
