import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { WorkflowNode } from "../api/types";
import { withConfig } from "../editor/graph";
import { edit, useWorkflow } from "../editor/store";

/** Fills in a trigger's user and chat, which nobody knows by heart for a chat on Telegram. */
export function SendTo({ node }: { node: WorkflowNode }) {
  const { id } = useWorkflow();
  const { data: known = [] } = useQuery({
    queryKey: ["runs", id, "recipients"],
    queryFn: () => data(api.GET("/api/v1/workflows/{id}/conversations", { params: { path: { id } } })),
  });
  function choose(index: number) {
    const { user, chat } = known[index] ?? {};
    edit((before) => withConfig(before, node.id, { ...node.config, user, chat: chat ?? undefined }));
  }
  return (
    known.length > 0 && (
      <select
        aria-label="Send the reply to"
        className="input"
        value={known.findIndex(({ user, chat }) => user === node.config?.user && chat === (node.config.chat || null))}
        onChange={({ target }) => choose(Number(target.value))}
      >
        <option value={-1} disabled>
          Send the reply to…
        </option>
        {known.map(({ user, title }, index) => (
          <option key={index} value={index}>
            {user}: {title.slice(0, 40)}
          </option>
        ))}
      </select>
    )
  );
}
