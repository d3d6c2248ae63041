import type { Workflow, WorkflowNode } from "../api/types";

const isChat = (node: WorkflowNode) => node.type === "trigger_chat";

export const pageUrl = (workflowId: string) => `${location.origin}/c/${encodeURIComponent(workflowId)}`;

/** The Chat trigger that has the public page, or would get it. */
export const chatOf = ({ nodes }: Workflow) =>
  nodes.find((node) => isChat(node) && node.config?.public) ?? nodes.find(isChat);

/** A copy or an earlier version is public only where `current` already is. */
export function noMorePublicThan(workflow: Workflow, current?: Workflow): Workflow {
  const staysPublic = (id: string) => current?.nodes.some((node) => node.id === id && node.config?.public);
  const closed = (node: WorkflowNode) => ({ ...node, config: { ...node.config, public: undefined } });
  const nodes = workflow.nodes.map((node) =>
    isChat(node) && node.config?.public && !staysPublic(node.id) ? closed(node) : node,
  );
  return { ...workflow, nodes };
}
