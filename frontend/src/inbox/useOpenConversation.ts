import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useCallback, useState } from "react";
import { api, ApiError, data } from "../api/client";
import { refresh } from "../api/queries";
import type { Run } from "../api/types";
import { useVersions } from "../api/useVersions";
import { isBareRequest } from "../chat/PersonsPart";
import type { Whose } from "../route";

const PAGE = 20;

/** With those in the Inbox that are no turn of it, such as a task, or a run from before it was cleared. */
function together(turns: Run[], inInbox: Run[]): Run[] {
  const others = inInbox.filter((run) => !turns.some((turn) => turn.run_id === run.run_id));
  return [...turns, ...others]
    .filter((run) => !isBareRequest(run))
    .sort((first, second) => first.created_at - second.created_at);
}

/** One conversation with what it needs, kept up to date. */
export function useOpenConversation({ workflow: id, user, chat }: Whose) {
  const [limit, setLimit] = useState(PAGE);
  const query = useQuery({
    queryKey: ["runs", "inbox", "conversation", id, user, chat, limit],
    // The needs are read first, so that no call is shown without the messages that had come by then.
    queryFn: async () => {
      const at = <T>(more: T) => ({ params: { path: { id }, query: { user, chat, ...more } } });
      const needs = await data(api.GET("/api/v1/workflows/{id}/conversation/needs", at({})));
      return { needs, turns: await data(api.GET("/api/v1/workflows/{id}/conversation", at({ limit }))) };
    },
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const openChanges = useCallback(
    async (signal: AbortSignal) => {
      const params = { path: { id }, query: { user, chat } };
      const route = "/api/v1/workflows/{id}/conversation/changes";
      return (await api.GET(route, { params, parseAs: "stream", signal })).response;
    },
    [id, user, chat],
  );
  const changed = useCallback(() => refresh("runs", "inbox", "conversation", id, user, chat), [id, user, chat]);
  useVersions(`deepnode.conversation.${JSON.stringify([id, user, chat])}`, openChanges, changed, true);

  const isGone = query.error instanceof ApiError && query.error.status === 404;
  const { needs, turns = [] } = (!isGone && query.data) || {};
  return {
    needs,
    runs: together(turns, needs?.runs ?? []),
    error: query.error,
    showEarlier: turns.length === limit ? () => setLimit(limit + PAGE) : undefined,
  };
}
