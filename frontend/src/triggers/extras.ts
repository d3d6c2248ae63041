import type { ComponentType } from "react";
import type { TriggerStatus, WorkflowNode } from "../api/types";

type Part = ComponentType<{ node: WorkflowNode; status: TriggerStatus }>;

/** What a type of trigger shows beyond its state. */
export interface Extras {
  /** Where its name leads. */
  link?: (name: string) => string;
  /** A few words for its card. */
  Remark: Part;
  Panel: Part;
}
