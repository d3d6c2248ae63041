import type { TriggerStatus, WorkflowNode } from "../api/types";
import { nodeById, withConfig } from "../editor/graph";
import { edit } from "../editor/store";
import { asList } from "../settings/schema";
import type { Extras } from "../triggers/extras";
import { Button } from "../ui/Button";
import { counted, formatTime, visible } from "../ui/format";

/** Someone whom the bot turned away, as its `facts` list them. */
interface Stranger {
  id: string;
  name: string;
  username: string;
  at: number;
}

const strangersOf = (status: TriggerStatus) => asList(status.facts.strangers) as Stranger[];
const allowedUsers = (node: WorkflowNode | undefined) => asList(node?.config?.allowed_users).map(String);

function admit(nodeId: string, userId: string) {
  edit((before) => {
    const node = nodeById(before, nodeId);
    return withConfig(before, nodeId, { ...node?.config, allowed_users: [...allowedUsers(node), userId] });
  });
}

/** Who waits to be let in. */
function Strangers({ node, status }: { node: WorkflowNode; status: TriggerStatus }) {
  const allowed = allowedUsers(node);
  const strangers = strangersOf(status).filter(({ id }) => !allowed.includes(id));
  if (!strangers.length) {
    const isDeserted = status.state === "online" && !allowed.length && !node.config?.allow_everyone;
    return (
      isDeserted && (
        <p className="p-3 text-xs text-muted">It serves nobody yet. Write to it, and you can let yourself in here.</p>
      )
    );
  }
  return (
    <div className="space-y-2 p-3">
      <h3 className="heading">Turned away</h3>
      <ul className="max-h-56 space-y-2 overflow-y-auto">
        {strangers.map(({ id, name, username, at }) => (
          <li key={id} className="flex items-center gap-3">
            <div className="min-w-0 flex-1">
              <p className="truncate font-medium">{visible(name)}</p>
              <p className="text-xs wrap-anywhere text-muted">
                {[id, username && `@${username}`, formatTime(at)].filter(Boolean).join(" · ")}
              </p>
            </div>
            <Button aria-label={`Let in ${name} (${id})`} onClick={() => admit(node.id, id)}>
              Let in
            </Button>
          </li>
        ))}
      </ul>
    </div>
  );
}

export const telegramExtras: Extras = {
  link: (name) => `https://t.me/${encodeURIComponent(name.slice(1))}`,
  Remark: ({ status }) =>
    strangersOf(status).length > 0 && (
      <span className="font-medium text-warn">{counted(strangersOf(status).length, "stranger")} wrote</span>
    ),
  Panel: Strangers,
};
