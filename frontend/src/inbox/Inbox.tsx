import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { WorkflowSummary } from "../api/types";
import { ApprovalCard } from "../chat/ApprovalCard";
import { QuestionCard } from "../chat/QuestionCard";
import { useUserName } from "../publish/useAccessKeys";
import { href } from "../route";
import { Button } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { formatTime, visible } from "../ui/format";
import { ReviewCard } from "./ReviewCard";
import { useInbox, type InboxItem } from "./useInbox";

export function Inbox({ workflows }: { workflows: WorkflowSummary[] }) {
  const { count, items, showMore } = useInbox();
  if (!count) return null;
  return (
    <section aria-label="Inbox">
      <h2 className="heading">Inbox · {count} waiting for you</h2>
      <ul className="mt-3 space-y-3">
        {items.map((item) => (
          <Item key={item.id} item={item} workflow={workflows.find(({ id }) => id === item.workflow_id)?.name} />
        ))}
      </ul>
      {showMore && (
        <Button look="quiet" className="mt-2 w-full" onClick={showMore}>
          Show more
        </Button>
      )}
    </section>
  );
}

function Item({ item, workflow }: { item: InboxItem; workflow?: string }) {
  const userName = useUserName();
  return (
    <li className="grid gap-3 rounded-xl border bg-panel p-4 *:min-w-0 md:grid-cols-2">
      <div className="space-y-2">
        <p className="text-sm wrap-anywhere">
          <b className="font-semibold" title={item.user}>
            {visible(item.user_name || userName(item.user))}
          </b>{" "}
          <span className="text-muted">
            {item.user_name && `${item.user} · `}
            {formatTime(item.created_at)} ·{" "}
            <a className="underline" href={href({ workflow: item.workflow_id, view: "runs", run: item.run_id })}>
              {workflow ?? item.workflow_id}
            </a>
          </span>
        </p>
        <p className="wrap-anywhere whitespace-pre-wrap">{item.text.slice(0, 500) || "Attachment"}</p>
        <Fold summary="The conversation so far" summaryClassName="w-fit! text-xs font-medium text-muted">
          <Conversation item={item} />
        </Fold>
      </div>
      <div>
        <Card item={item} />
      </div>
    </li>
  );
}

function Card({ item }: { item: InboxItem }) {
  if ("view" in item) return <ReviewCard run={item} />;
  const asker = item.agent === item.node ? "The agent" : item.agent;
  return "tool" in item ? (
    <ApprovalCard runId={item.run_id} approval={item} asker={asker} />
  ) : (
    <QuestionCard run={item} question={item} asker={asker} />
  );
}

function Conversation({ item: { workflow_id: id, user, chat } }: { item: InboxItem }) {
  const { data: turns, error } = useQuery({
    queryKey: ["runs", id, "so far", user, chat],
    queryFn: () =>
      data(api.GET("/api/v1/workflows/{id}/conversation", { params: { path: { id }, query: { user, chat } } })),
  });
  return (
    <div tabIndex={0} className="mt-2 max-h-80 space-y-2 overflow-y-auto text-sm wrap-anywhere whitespace-pre-wrap">
      {error?.message}
      {turns?.map((run) => (
        <div key={run.run_id} className="space-y-1 border-l-2 pl-3">
          <p className="font-medium">{run.text.slice(0, 2000) || "Attachment"}</p>
          {!run.joined_to && <p className="text-muted">{run.view.output.slice(0, 2000)}</p>}
        </div>
      ))}
    </div>
  );
}
