import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { refresh } from "../api/queries";
import { useSignedIn } from "../api/signedIn";
import { useIsVisible, useVersions } from "../api/useVersions";

const HIDDEN_MS = 15_000;
const RETRY_MS = 4000;

const read = (limit: number, after?: string) => data(api.GET("/api/v1/inbox", { params: { query: { limit, after } } }));

const openChanges = async (signal: AbortSignal) =>
  (await api.GET("/api/v1/inbox/changes", { parseAs: "stream", signal })).response;
const inboxChanged = () => refresh("runs", "inbox");

/** Keeps the Inbox and its count up to date. */
export function useInboxChanges() {
  useVersions(`deepnode.inbox.${useSignedIn().workflow_id ?? ""}`, openChanges, inboxChanged);
}

/** How many conversations need a person. */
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

/** The conversations that need a person, so many at a time. */
export function useInbox(pageSize: number) {
  const list = useInfiniteQuery({
    queryKey: ["runs", "inbox", "pages", pageSize],
    queryFn: ({ pageParam: after }) => read(pageSize, after),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (last, all) =>
      all.flatMap((page) => page.conversations).length < last.count ? last.conversations.at(-1)?.run_id : undefined,
    refetchInterval: ({ state }) => state.error !== null && RETRY_MS,
  });
  const pages = list.data?.pages;
  return { list, count: pages?.at(-1)?.count, entries: pages?.flatMap((page) => page.conversations) ?? [] };
}
