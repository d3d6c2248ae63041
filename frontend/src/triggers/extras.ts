import type { ComponentType } from "react";
import type { TriggerStatus, WorkflowNode } from "../api/types";
import { telegramExtras } from "../telegram/extras";

/** What a type of trigger shows beyond its state. */
export interface Extras {
  /** Where its name leads. */
  link: (name: string) => string;
  /** A few words for its card. */
  remark: (status: TriggerStatus) => string;
  Panel: ComponentType<{ node: WorkflowNode; status: TriggerStatus }>;
}

export const EXTRAS: Partial<Record<string, Extras>> = { trigger_telegram: telegramExtras };
