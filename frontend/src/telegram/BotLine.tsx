import type { BotStatus } from "../api/types";
import { counted, sentence } from "../ui/format";
import { useBot } from "./useBot";

const STATES = {
  off: { text: "Off", dot: "bg-edge" },
  connecting: { text: "Connecting…", dot: "animate-pulse bg-amber" },
  online: { text: "Online", dot: "bg-good" },
  problem: { text: "Problem", dot: "bg-bad" },
};

export const causeOf = (bot: BotStatus) => sentence(bot.detail);

export function BotState({ bot }: { bot: BotStatus }) {
  return (
    <span className="flex shrink-0 items-center gap-2 font-medium">
      <span className={`size-2 rounded-full ${STATES[bot.state].dot}`} />
      {STATES[bot.state].text}
    </span>
  );
}

export function BotName() {
  const username = useBot()?.username;
  return username ? `@${username}` : "Trigger";
}

/** The foot of a Telegram node. */
export function BotLine() {
  const bot = useBot();
  return (
    <div className="min-h-[33px] space-y-1 border-t px-3 py-2 text-xs">
      {bot && (
        <div className="flex justify-between gap-2">
          <BotState bot={bot} />
          {bot.strangers.length > 0 && (
            <span className="font-medium text-warn">{counted(bot.strangers.length, "stranger")} wrote</span>
          )}
        </div>
      )}
      {bot?.detail && <p className="line-clamp-3 wrap-anywhere text-bad">{causeOf(bot)}</p>}
    </div>
  );
}
