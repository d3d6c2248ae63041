import type { Workflow, WorkflowNode } from "../api/types";

const isChat = (node: WorkflowNode) => node.type === "trigger_chat";

export const pageUrl = (workflowId: string) => `${location.origin}/c/${encodeURIComponent(workflowId)}`;

/** The Chat trigger that has the public page, or would get it. */
export const chatOf = ({ nodes }: Workflow) =>
  nodes.find((node) => isChat(node) && node.config?.public) ?? nodes.find(isChat);

export function unpublished(workflow: Workflow): Workflow {
  const closed = (node: WorkflowNode) => ({ ...node, config: { ...node.config, public: undefined } });
  return {
    ...workflow,
    nodes: workflow.nodes.map((node) => (isChat(node) && node.config?.public ? closed(node) : node)),
  };
}
