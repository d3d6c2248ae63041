import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { refresh } from "../api/queries";
import type { Run } from "../api/types";
import { useIsVisible, useVersions } from "../api/useVersions";

/** The canvas's own user. */
const OWNER = "local";
const [FIRST_PAGE, LATER_PAGE] = [5, 20];
const HIDDEN_MS = 15_000;
const RETRY_MS = 4000;

const read = (limit: number, after?: string) => data(api.GET("/api/v1/inbox", { params: { query: { limit, after } } }));

const openChanges = async (signal: AbortSignal) =>
  (await api.GET("/api/v1/inbox/changes", { parseAs: "stream", signal })).response;
const inboxChanged = () => refresh("runs", "inbox");

/** Keeps the Inbox and its count up to date. */
export const useInboxChanges = () => useVersions("deepnode.inbox", openChanges, inboxChanged);

/** How many runs wait for the owner. */
export function useInboxCount() {
  const isVisible = useIsVisible();
  const { data: count = 0 } = useQuery({
    queryKey: ["runs", "inbox", "count"],
    queryFn: async () => (await read(0)).count,
    // A hidden tab is told of no change, and the count in the title is for just such a tab.
    refetchInterval: ({ state }) => (isVisible ? state.error !== null && RETRY_MS : HIDDEN_MS),
    refetchIntervalInBackground: true,
  });
  return count;
}

function itemsOf(run: Run) {
  const { run_id, workflow_id, user, user_name, chat, text, created_at } = run;
  const about = { run_id, workflow_id, user, user_name, chat, text, created_at };
  return [
    ...run.view.approvals
      .filter((call) => call.approver === "owner" || user === OWNER)
      .map((call) => ({ ...call, ...about })),
    ...run.questions.filter(() => user === OWNER).map((question) => ({ ...question, ...about })),
    ...(run.needs_review || run.rating_needs_review ? [{ ...run, id: run_id }] : []),
  ];
}

/** What waits for the owner: calls to decide, runs to review, and all that waits in their own conversations. */
export function useInbox() {
  const inbox = useInfiniteQuery({
    queryKey: ["runs", "inbox", "pages"],
    queryFn: ({ pageParam: after }) => read(after ? LATER_PAGE : FIRST_PAGE, after),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last, all) =>
      all.flatMap((page) => page.runs).length < last.count ? last.runs.at(-1)?.run_id : undefined,
    refetchInterval: ({ state }) => state.error !== null && RETRY_MS,
  });
  const pages = inbox.data?.pages ?? [];
  return {
    count: pages.at(-1)?.count ?? 0,
    items: pages.flatMap((page) => page.runs).flatMap(itemsOf),
    showMore: inbox.hasNextPage ? () => void inbox.fetchNextPage({ cancelRefetch: false }) : undefined,
  };
}

export type InboxItem = ReturnType<typeof itemsOf>[number];
