import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, data, randomId } from "../api/client";
import { isActive } from "../api/types";

const PAGE = 20;

export interface Speaker {
  user: string;
  chat: string | null;
}

export const idOf = ({ user, chat }: Speaker) => JSON.stringify([user, chat]);

function remembered(key: string): Speaker {
  try {
    return { user: "local", chat: null, ...(JSON.parse(localStorage.getItem(key) ?? "{}") as object) };
  } catch {
    return { user: "local", chat: null };
  }
}

/** The conversation that the chat shows. A reload comes back to the same one. */
export function useConversation(id: string) {
  const key = `deepnode.conversation.${id}`;
  const [speaker, setSpeaker] = useState(() => remembered(key));
  const [limit, setLimit] = useState(PAGE);
  const path = { id };
  const turns = useQuery({
    queryKey: ["runs", id, "conversation", speaker, limit],
    queryFn: () =>
      data(api.GET("/api/v1/workflows/{id}/conversation", { params: { path, query: { ...speaker, limit } } })),
    placeholderData: limit > PAGE ? keepPreviousData : undefined,
    refetchInterval: ({ state }) =>
      state.data?.some((run) => [run, ...run.tasks].some(({ status }) => isActive(status))) ? 2000 : 5000,
  });
  const mayHaveEarlier = (turns.data?.length ?? 0) >= PAGE;
  const summary = useQuery({
    queryKey: ["runs", id, "title", speaker],
    queryFn: () => {
      const query = { user: speaker.user, chat: speaker.chat ?? "" };
      return data(api.GET("/api/v1/workflows/{id}/conversations", { params: { path, query } }));
    },
    enabled: mayHaveEarlier,
  });
  function switchTo({ user, chat }: Speaker) {
    localStorage.setItem(key, JSON.stringify({ user, chat }));
    setSpeaker({ user, chat });
    setLimit(PAGE);
  }

  // No list shows a conversation without messages, so "New" leads back to it, and to its draft.
  const unusedKey = `deepnode.unused-conversation.${id}`;
  const isUsed = !!turns.data?.length;
  useEffect(() => {
    if (isUsed && localStorage.getItem(unusedKey) === speaker.chat) localStorage.removeItem(unusedKey);
  }, [isUsed, unusedKey, speaker]);
  function startNew(user = "local") {
    const chat = localStorage.getItem(unusedKey) ?? randomId(8);
    localStorage.setItem(unusedKey, chat);
    switchTo({ user, chat });
  }

  return {
    speaker,
    /** The first message, which may be older than the turns that are loaded. */
    opening: mayHaveEarlier ? summary.data?.[0]?.title : turns.data?.[0]?.text.slice(0, 200),
    turns: turns.data,
    error: turns.error,
    showEarlier: turns.data?.length === limit ? () => setLimit(limit + PAGE) : undefined,
    switchTo,
    startNew,
  };
}
