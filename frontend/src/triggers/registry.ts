import { scheduleExtras } from "../schedules/extras";
import { telegramExtras } from "../telegram/extras";
import type { Extras } from "./extras";
import { webhookExtras } from "./webhook";

/** By node type. */
export const EXTRAS: Partial<Record<string, Extras>> = {
  trigger_schedule: scheduleExtras,
  trigger_telegram: telegramExtras,
  trigger_webhook: webhookExtras,
};
