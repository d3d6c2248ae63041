import type { ComponentType } from "react";
import type { TriggerStatus, WorkflowNode } from "../api/types";
import { scheduleExtras } from "../schedules/extras";
import { telegramExtras } from "../telegram/extras";
import { webhookExtras } from "./webhook";

type Part = ComponentType<{ node: WorkflowNode; status: TriggerStatus }>;

/** What a type of trigger shows beyond its state. */
export interface Extras {
  /** Where its name leads. */
  link?: (name: string) => string;
  /** A few words for its card. */
  Remark: Part;
  Panel: Part;
}

export const EXTRAS: Partial<Record<string, Extras>> = {
  trigger_schedule: scheduleExtras,
  trigger_telegram: telegramExtras,
  trigger_webhook: webhookExtras,
};
