import type { WorkflowNode } from "../api/types";
import { nodeById, withConfig } from "../editor/graph";
import { edit } from "../editor/store";
import { asList } from "../settings/schema";
import { Button } from "../ui/Button";
import { formatTime, visible } from "../ui/format";
import { Note } from "../ui/Note";
import { BotState, causeOf } from "./BotLine";
import { setActive, useBot } from "./useBot";

const allowedUsers = (node: WorkflowNode | undefined) => asList(node?.config?.allowed_users).map(String);

function admit(nodeId: string, userId: number) {
  edit((before) => {
    const node = nodeById(before, nodeId);
    return withConfig(before, nodeId, { ...node?.config, allowed_users: [...allowedUsers(node), String(userId)] });
  });
}

/** Above a Telegram node's settings: how its bot is, and who waits to be let in. */
export function BotPanel({ node }: { node: WorkflowNode }) {
  const bot = useBot();
  const allowed = allowedUsers(node);
  const strangers = bot?.strangers.filter(({ id }) => !allowed.includes(String(id))) ?? [];
  const isDeserted = !allowed.length && !strangers.length && !node.config?.allow_everyone;
  return (
    <section aria-label="Bot" className="divide-y rounded-lg border text-sm">
      <div className="space-y-2 p-3">
        <div className="flex h-8 items-center justify-between gap-3">
          {bot && <BotState bot={bot} />}
          {bot?.state === "off" ? (
            <Button icon="play" onClick={() => setActive(true)}>
              Switch on
            </Button>
          ) : (
            bot?.username && (
              <a
                className="truncate font-medium text-accent hover:underline"
                href={`https://t.me/${encodeURIComponent(bot.username)}`}
                target="_blank"
                rel="noreferrer"
              >
                @{bot.username}
              </a>
            )
          )}
        </div>
        {bot?.detail && <Note tone="bad">{causeOf(bot)}</Note>}
        {bot?.state === "online" && isDeserted && (
          <p className="text-xs text-muted">It serves nobody yet. Write to it, and you can let yourself in here.</p>
        )}
      </div>
      {strangers.length > 0 && (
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
      )}
    </section>
  );
}
