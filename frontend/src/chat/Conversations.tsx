import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { useIsStaff } from "../api/signedIn";
import { NextPage } from "../ui/NextPage";
import { counted, formatTime } from "../ui/format";
import { Note } from "../ui/Note";
import { Search } from "../ui/Search";
import { useDebounced } from "../ui/useDebounced";
import { nameOfCustomer, OWNER } from "./people";
import { idOf, type Speaker } from "./useConversation";

const PAGE = 50;

interface Props {
  workflow: string;
  current?: Speaker;
  onChoose: (speaker: Speaker) => void;
}

export function Conversations({ workflow, current, onChoose }: Props) {
  const [typed, setTyped] = useState("");
  const search = useDebounced(typed, 250);
  const isStaff = useIsStaff();
  const path = { id: workflow };
  const list = useInfiniteQuery({
    queryKey: ["runs", workflow, "conversations", search],
    queryFn: ({ pageParam: offset }) =>
      data(
        api.GET("/api/v1/workflows/{id}/conversations", { params: { path, query: { search, offset, limit: PAGE } } }),
      ),
    initialPageParam: 0,
    getNextPageParam: (page, pages) => (page.length === PAGE ? pages.length * PAGE : undefined),
    placeholderData: keepPreviousData,
  });
  // One that moves down while the pages are read is on two of them.
  const found = list.data && [...new Map(list.data.pages.flat().map((each) => [idOf(each), each])).values()];
  return (
    <nav aria-label="Conversations" className="flex min-h-0 flex-1 flex-col gap-2">
      <Search label="Search conversations" value={typed} onChange={setTyped} />
      {list.error && <Note tone="bad">{list.error.message}</Note>}
      {found?.length === 0 && (
        <p className="p-2 text-sm text-muted">{search ? `Nothing matches “${search}”.` : "There are none yet."}</p>
      )}
      <div className="space-y-0.5 overflow-y-auto">
        {found?.map((each) => (
          <button
            key={idOf(each)}
            aria-current={(each.user === current?.user && each.chat === current.chat) || undefined}
            onClick={() => onChoose(each)}
            className="block w-full rounded-lg px-2.5 py-2 text-left outline-offset-[-2px] hover:bg-sunken aria-[current]:bg-sunken"
          >
            <span className="block truncate text-sm font-medium">{each.title || "Attachment"}</span>
            <span className="block truncate text-xs text-muted">
              {[
                formatTime(each.updated_at),
                counted(each.turns, "message"),
                (isStaff || each.user !== OWNER) && nameOfCustomer(each),
              ]
                .filter(Boolean)
                .join(" · ")}
            </span>
          </button>
        ))}
        <NextPage list={list} label="Show older conversations" />
      </div>
    </nav>
  );
}
