import type { components } from "./generated";

type Schemas = components["schemas"];

export type Workflow = Schemas["Workflow"];
export type WorkflowNode = Schemas["Node"];
export type WorkflowEdge = Schemas["Edge"];
export type WorkflowSummary = Schemas["WorkflowSummary"];
export type NodeType = Schemas["NodeType"];
export type NodeTypes = ReadonlyMap<string, NodeType>;
export type Problem = Schemas["WorkflowProblem"];
export type RunProblem = Schemas["Problem"];
export type Check = Schemas["Check"];
export type Run = Schemas["RunWithView"];
export type RunSummary = Schemas["RunSummary"];
export type Status = Run["status"];
export type NodeStatus = Status | "skipped";
export type Approval = Schemas["Approval"];
export type WaitingCall = Schemas["WaitingCall"];
export type Action = Schemas["Action"];
export type Question = Schemas["Question"];
export type UsageRow = Schemas["UsageRow"];
export type LimitUse = Schemas["LimitUse"];
export type Decision = Schemas["Decision"];
export type Remember = NonNullable<Decision["remember"]>;
export type Tally = Schemas["Tally"];
export type Usage = Schemas["Usage"];
export type Todo = Schemas["Todo"];
export type Upload = Schemas["Upload"];
export type Provider = Schemas["ProviderInfo"];
export type Connection = Schemas["Connection"];
export type Checkup = Schemas["Checkup"];
export type TriggerStatus = Schemas["TriggerStatus"];
export type Scheduled = Schemas["Scheduled"];
export type StoredKey = Schemas["StoredKey"];
export type OfferedTool = Schemas["OfferedTool"];
export type ListedOperation = Schemas["ListedOperation"];
export type Source = Schemas["RunSource"];
export type FileText = Schemas["FileText"];
export type KeptFile = Schemas["KeptFile"];
export type NewFeedback = Schemas["NewFeedback"];
export type Config = Record<string, unknown>;

export type RunEvent = Extract<Schemas[keyof Schemas], { type: string; at: number }>;

export const isActive = (status: Status) => status === "queued" || status === "running";
export const hasEnded = (status: Status) => !isActive(status) && status !== "waiting";
