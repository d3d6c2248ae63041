import { useIsStaff } from "../api/signedIn";
import type { InboxEntry } from "../api/types";
import { nameOfCustomer, personNamed } from "../chat/people";
import { inboxHref, isSame, type Whose } from "../route";
import { formatTime } from "../ui/format";
import { Icon } from "../ui/Icon";

const NEEDS = {
  handover: { text: "Wants a person", icon: "user", look: "bg-brand/12 text-accent" },
  approval: { text: "Approval", icon: "pause", look: "bg-amber/12 text-warn" },
  question: { text: "Question", icon: "question", look: "bg-amber/12 text-warn" },
  review: { text: "To check", icon: "warning", look: "bg-bad/10 text-bad" },
  rating: { text: "Bad rating", icon: "bad", look: "bg-bad/10 text-bad" },
} as const;

function badgeOf(need: keyof typeof NEEDS, { handover }: InboxEntry) {
  if (need !== "handover" || !handover?.taken_by) return NEEDS[need];
  if (handover.unanswered) return { ...NEEDS.handover, text: "Has written again" };
  return { ...NEEDS.handover, text: `${personNamed(handover.taken_by)} has it`, look: "bg-muted/12 text-muted" };
}

/** Conversations that need a person, each as a link. */
export function Entries({ entries, current }: { entries: InboxEntry[]; current?: Whose }) {
  return (
    <ul className="divide-y">
      {entries.map((entry) => {
        const whose = { workflow: entry.workflow_id, user: entry.user, chat: entry.chat };
        return (
          <li key={inboxHref(whose)}>
            <a
              href={inboxHref(whose)}
              aria-current={isSame(whose, current) || undefined}
              className="block space-y-1 px-4 py-3 outline-offset-[-2px] hover:bg-page aria-[current]:bg-page aria-[current]:shadow-[inset_3px_0_var(--accent)]"
            >
              <Summary entry={entry} />
            </a>
          </li>
        );
      })}
    </ul>
  );
}

function Summary({ entry }: { entry: InboxEntry }) {
  const isStaff = useIsStaff();
  return (
    <>
      <span className="flex items-baseline gap-2">
        <b className="min-w-0 flex-1 truncate font-semibold">{nameOfCustomer(entry)}</b>{" "}
        <span className="shrink-0 text-xs text-muted">{formatTime(entry.since)}</span>
      </span>{" "}
      <span className="line-clamp-2 text-sm wrap-anywhere text-muted">{entry.text || "Attachment"}</span>{" "}
      <span className="flex flex-wrap items-center gap-1.5 pt-0.5 text-xs">
        {entry.needs
          .map((need) => badgeOf(need, entry))
          .map(({ text, icon, look }) => (
            <span key={text} className={`flex items-center gap-1.5 rounded-full px-2 py-0.5 font-medium ${look}`}>
              <Icon name={icon} className="text-[10px]" />
              {text}
            </span>
          ))}{" "}
        {!isStaff && <span className="min-w-16 flex-1 truncate text-right text-muted">{entry.workflow_name}</span>}
      </span>
    </>
  );
}
