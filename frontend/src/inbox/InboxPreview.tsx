import { href } from "../route";
import { Entries } from "./Entries";
import { useInbox } from "./useInbox";

const SHOWN = 3;

/** The top of the Inbox, on the owner's first screen. */
export function InboxPreview() {
  const { count, entries } = useInbox(SHOWN);
  if (!count) return null;
  return (
    <section aria-label="Inbox">
      <div className="flex items-baseline justify-between">
        <h2 className="heading">Inbox · {count} waiting for you</h2>
        <a className="text-sm font-medium text-accent hover:underline" href={href({ view: "inbox" })}>
          Open the Inbox
        </a>
      </div>
      <div className="mt-3 overflow-hidden rounded-xl border bg-panel">
        <Entries entries={entries} />
      </div>
    </section>
  );
}
