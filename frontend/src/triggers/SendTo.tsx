import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { WorkflowNode } from "../api/types";
import { nameOfCustomer } from "../chat/people";
import { idOf } from "../chat/useConversation";
import { withConfig } from "../editor/graph";
import { edit, useWorkflow } from "../editor/store";

/** Fills in a trigger's user and chat, which nobody knows by heart for a chat on Telegram. */
export function SendTo({ node }: { node: WorkflowNode }) {
  const { id } = useWorkflow();
  const { data: known = [] } = useQuery({
    queryKey: ["runs", id, "recipients"],
    queryFn: () => data(api.GET("/api/v1/workflows/{id}/conversations", { params: { path: { id } } })),
  });
  const { user, chat } = node.config ?? {};
  const chosen = idOf({ user: String(user), chat: chat ? String(chat) : null });
  function choose(id: string) {
    const { user, chat } = known.find((each) => idOf(each) === id) ?? {};
    edit((before) => withConfig(before, node.id, { ...node.config, user, chat: chat ?? undefined }));
  }
  return (
    known.length > 0 && (
      <select
        aria-label="Send the reply to"
        className="input"
        value={known.some((each) => idOf(each) === chosen) ? chosen : ""}
        onChange={({ target }) => choose(target.value)}
      >
        <option value="" disabled>
          Send the reply to…
        </option>
        {known.map((each) => (
          <option key={idOf(each)} value={idOf(each)}>
            {nameOfCustomer(each)}: {each.title.slice(0, 40)}
          </option>
        ))}
      </select>
    )
  );
}
