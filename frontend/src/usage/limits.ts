export const LIMITS = {
  user_daily_messages: "Messages for each user",
  user_daily_cost_usd: "Dollars for each user",
  daily_cost_usd: "Dollars for all users",
} as const;

export type LimitName = keyof typeof LIMITS;
