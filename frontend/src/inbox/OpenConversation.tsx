import { useIsStaff } from "../api/signedIn";
import type { ConversationNeeds } from "../api/types";
import { nameOfCustomer, OWNER } from "../chat/people";
import { isStandingHandover } from "../chat/PersonsPart";
import { ReplyBox } from "../chat/ReplyBox";
import { useFollowing } from "../chat/useFollowing";
import { href, type Whose } from "../route";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { Cards } from "./Cards";
import { CustomerFacts, standingOf } from "./CustomerFacts";
import { Exchange } from "./Exchange";
import { useOpenConversation } from "./useOpenConversation";

const COLUMN = "mx-auto w-full max-w-3xl";
/** Of so many of the latest runs that called the model, the tools' results are open. */
const IN_DETAIL = 3;

/** What is to be decided comes last, so that everything that was said stands before it. */
export function OpenConversation({ whose }: { whose: Whose }) {
  const { needs, runs, error, showEarlier } = useOpenConversation(whose);
  const { scroller, content, follow, holdPlace } = useFollowing();
  const latest = runs.filter((run) => run.usage.llm_calls > 0).slice(-IN_DETAIL);
  const inDetail = new Set([...latest, ...(needs?.runs ?? [])].map((run) => run.run_id));
  const unshown = needs ? needs.count - needs.runs.length : 0;
  const handover = needs?.runs.find(isStandingHandover)?.handover;
  // Nobody waits for a reply to a webhook's delivery, or to the owner's own message.
  const hasCustomer = whose.user !== OWNER && runs.some((run) => run.kind === "message");
  return (
    <section aria-label="Conversation" className="flex min-w-0 flex-1 flex-col">
      <Header whose={whose} needs={needs} />
      {needs && <CustomerFacts user={whose.user} customer={needs.customer} />}
      <div
        ref={scroller}
        tabIndex={0}
        role="log"
        aria-label="Messages"
        className="relative flex-1 overflow-y-auto bg-page outline-offset-[-2px]"
      >
        <div ref={content} className={`flex min-h-full flex-col gap-3 p-3 md:p-4 ${COLUMN}`}>
          {showEarlier && (
            <Button
              look="quiet"
              onClick={({ currentTarget }) => {
                holdPlace(currentTarget.nextElementSibling);
                showEarlier();
              }}
            >
              Show earlier messages
            </Button>
          )}
          {runs.map((run) => (
            <Exchange key={run.run_id} run={run} showsResults={inDetail.has(run.run_id)} />
          ))}
          {needs?.runs.map((run) => (
            <Cards key={run.run_id} run={run} conversation={runs} />
          ))}
          {unshown > 0 && <Note tone="plain">Once these are settled, {counted(unshown, "more run")} will show.</Note>}
        </div>
      </div>
      <div className={`space-y-2 p-2 empty:hidden md:p-3 ${COLUMN}`}>
        {error && <Note tone="bad">{error.message}</Note>}
        {(hasCustomer || handover) && <ReplyBox whose={whose} handover={handover} onSent={follow} />}
      </div>
    </section>
  );
}

function Header({ whose, needs }: { whose: Whose; needs?: ConversationNeeds }) {
  const isStaff = useIsStaff();
  return (
    <header className="flex h-14 shrink-0 items-center gap-1 border-b pr-4 pl-1.5 md:pl-4">
      <a
        aria-label="Back to the Inbox"
        href={href({ view: "inbox" })}
        className="grid size-11 shrink-0 place-items-center rounded-lg text-muted md:hidden"
      >
        <Icon name="back" />
      </a>
      {needs && (
        <div className="min-w-0 flex-1">
          <h2 className="truncate font-semibold">{nameOfCustomer({ ...whose, ...needs })}</h2>
          <p className="truncate text-xs text-muted">{standingOf(whose.user, needs.customer)}</p>
        </div>
      )}
      {needs && !isStaff && (
        <a
          className="max-w-1/3 truncate text-sm text-accent hover:underline"
          href={href({ workflow: whose.workflow, view: "runs", run: needs.runs.at(-1)?.run_id })}
        >
          {needs.workflow_name}
        </a>
      )}
    </header>
  );
}
