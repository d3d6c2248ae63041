import { useState } from "react";
import { useSignedIn } from "../api/signedIn";
import { signOut } from "../api/token";
import { Conversations } from "../chat/Conversations";
import { inboxHref, navigate, useRoute, type Whose } from "../route";
import { IconButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import logo from "../ui/logo.svg";
import { NextPage } from "../ui/NextPage";
import { Note } from "../ui/Note";
import { ThemeSwitch } from "../ui/ThemeSwitch";
import { Entries } from "./Entries";
import { OpenConversation } from "./OpenConversation";
import { PageTitle } from "./PageTitle";
import { useInbox, useInboxCount } from "./useInbox";

const PAGE = 25;

/** The address says which conversation is open, so no change of the list can put another in its place. */
export function InboxScreen() {
  const { conversation } = useRoute();
  const { workflow_id: staffOf } = useSignedIn();
  const [showsAll, setShowsAll] = useState(false);
  const count = useInboxCount();
  return (
    <main className="flex h-dvh bg-panel">
      <PageTitle text="Inbox" />
      <section
        aria-label="Inbox"
        className={`flex w-full shrink-0 flex-col md:w-80 md:border-r lg:w-96 ${conversation ? "max-md:hidden" : ""}`}
      >
        <Header />
        {staffOf && <Lists showsAll={showsAll} onChoose={setShowsAll} />}
        {staffOf && showsAll ? (
          <div className="flex min-h-0 flex-1 flex-col px-2">
            <Conversations
              workflow={staffOf}
              current={conversation}
              onChoose={({ user, chat }) => (location.hash = inboxHref({ workflow: staffOf, user, chat }))}
            />
          </div>
        ) : (
          <Waiting current={conversation} />
        )}
      </section>
      {conversation ? (
        <OpenConversation key={inboxHref(conversation)} whose={conversation} />
      ) : (
        <div className="grid flex-1 bg-page max-md:hidden">
          {(showsAll || count > 0) && (
            <Empty
              icon="comments"
              title="Choose a conversation"
              text="Read it, decide what waits, or reply yourself."
            />
          )}
        </div>
      )}
    </main>
  );
}

function Header() {
  const { role, name, workflow_name } = useSignedIn();
  return (
    <header className="flex h-14 shrink-0 items-center gap-2 border-b px-2.5">
      {role === "staff" ? (
        <img src={logo} alt="" className="mx-1.5 size-7" />
      ) : (
        <IconButton icon="back" label="All workflows" onClick={() => navigate({})} />
      )}
      <div className="min-w-0 flex-1">
        <h1 className="truncate font-semibold">{workflow_name ?? "Inbox"}</h1>
        {role === "staff" && <p className="truncate text-xs text-muted">Signed in as {name}</p>}
      </div>
      <ThemeSwitch />
      {role === "staff" && <IconButton icon="leave" label="Sign out" onClick={() => signOut()} />}
    </header>
  );
}

function Lists({ showsAll, onChoose }: { showsAll: boolean; onChoose: (showsAll: boolean) => void }) {
  const count = useInboxCount();
  const look =
    "flex-1 rounded-md py-2 text-sm font-medium text-muted aria-pressed:bg-panel aria-pressed:text-ink aria-pressed:shadow-sm md:py-1";
  return (
    <div className="m-2 flex shrink-0 rounded-lg bg-sunken p-0.5">
      <button aria-pressed={!showsAll} className={look} onClick={() => onChoose(false)}>
        Inbox{count > 0 && ` · ${count}`}
      </button>
      <button aria-pressed={showsAll} className={look} onClick={() => onChoose(true)}>
        All conversations
      </button>
    </div>
  );
}

function Waiting({ current }: { current?: Whose }) {
  const { list, count, entries } = useInbox(PAGE);
  return (
    <div className="flex flex-1 flex-col overflow-y-auto">
      {list.error && (
        <div className="p-2">
          <Note tone="bad">{list.error.message}</Note>
        </div>
      )}
      <Entries entries={entries} current={current} />
      <NextPage list={list} label="Show more" />
      {count === 0 && (
        <Empty
          icon="check"
          title="Nothing needs you"
          text="Approvals, requests for a person, failures and bad ratings appear here as they come."
        />
      )}
    </div>
  );
}
