import type { Scheduled } from "../api/types";
import type { Speaker } from "../chat/useConversation";
import { useUserName } from "../publish/useAccessKeys";
import { Button, IconButton } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { counted, formatDay } from "../ui/format";
import { Icon } from "../ui/Icon";
import { useCancelReminder, useResume, useSchedules } from "./useSchedules";

function List({ reminders, showsUser }: { reminders: Scheduled[]; showsUser?: boolean }) {
  const cancel = useCancelReminder();
  const resume = useResume();
  const userName = useUserName();
  return (
    <ul aria-label="Reminders" className="max-h-60 space-y-2 overflow-y-auto text-sm">
      {reminders.map(({ id, text, next_at, repeats, user, trouble }) => (
        <li key={id} className="flex items-center gap-2">
          <div className="min-w-0 flex-1 wrap-anywhere">
            <p className="line-clamp-2">{text}</p>
            <p className="text-xs text-muted">
              {[next_at ? formatDay(next_at) : "Paused", repeats, showsUser && userName(user)]
                .filter(Boolean)
                .join(" · ")}
            </p>
            {trouble && <p className="line-clamp-2 text-xs text-warn">{trouble}</p>}
          </div>
          {!next_at && <Button onClick={() => resume.mutate(id)}>Resume</Button>}
          <IconButton
            icon="trash"
            label={`Cancel the reminder “${text.slice(0, 60)}”`}
            disabled={cancel.isPending}
            onClick={() => cancel.mutate(id)}
          />
        </li>
      ))}
    </ul>
  );
}

/** Above the chat's message box. */
export function ChatReminders({ workflow, speaker }: { workflow: string; speaker: Speaker }) {
  const reminders = useSchedules({ workflow, ...speaker }).filter((each) => each.is_reminder);
  return (
    reminders.length > 0 && (
      <Fold
        className="rounded-lg border"
        summaryClassName="h-8 px-2.5 text-xs font-medium"
        summary={
          <>
            <Icon name="bell" className="text-muted" />
            {counted(reminders.length, "reminder")}
          </>
        }
      >
        <div className="border-t p-2.5">
          <List reminders={reminders} />
        </div>
      </Fold>
    )
  );
}

/** In the Reminders node's settings: those of all users. */
export function AllReminders({ workflow }: { workflow: string }) {
  const reminders = useSchedules({ workflow }).filter((each) => each.is_reminder);
  return reminders.length ? (
    <List reminders={reminders} showsUser />
  ) : (
    <p className="text-sm text-muted">No reminder is set.</p>
  );
}
