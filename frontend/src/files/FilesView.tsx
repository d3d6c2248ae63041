import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { useNodeTypes } from "../api/queries";
import { titleOf } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { useUserName } from "../publish/useAccessKeys";
import { href } from "../route";
import { BackToList } from "../ui/BackToList";
import { NextPage } from "../ui/NextPage";
import { Empty } from "../ui/Empty";
import { Icon } from "../ui/Icon";
import type { IconName } from "../ui/icons";
import { Note } from "../ui/Note";
import { matches, Search } from "../ui/Search";
import { useDebounced } from "../ui/useDebounced";
import { Documents } from "./Documents";
import { UserFiles } from "./UserFiles";

const PAGE = 50;

type Choice = { node?: string; user?: string; chats?: (string | null)[]; report?: string };

function useUsers(id: string, search: string) {
  const list = useInfiniteQuery({
    queryKey: ["users", id, search],
    queryFn: ({ pageParam: offset }) =>
      data(
        api.GET("/api/v1/workflows/{id}/users", { params: { path: { id }, query: { search, offset, limit: PAGE } } }),
      ),
    initialPageParam: 0,
    getNextPageParam: (page, pages) => (page.length === PAGE ? pages.length * PAGE : undefined),
    placeholderData: keepPreviousData,
  });
  return { list, users: list.data?.pages.flat() };
}

/** What the workflow keeps: its knowledge, and each user's files and memory. */
export function FilesView() {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const userName = useUserName();
  const [chosen, setChosen] = useState<Choice>();
  const [search, setSearch] = useState("");
  const { users } = useUsers(workflow.id, "");
  const { users: searched, list } = useUsers(workflow.id, useDebounced(search.trim(), 250));
  const knowledge = workflow.nodes.filter((node) => node.type === "knowledge");
  // The list's order changes with every message, and what is shown must not.
  const [firstUser, setFirstUser] = useState<string>();
  if (firstUser === undefined && users?.[0]) setFirstUser(users[0].user);
  const shown = chosen ?? (knowledge[0] ? { node: knowledge[0].id } : { user: firstUser });
  // The server knows ids alone, so the latest users are also found by the names of their keys.
  const known = new Map([...(users ?? []), ...(searched ?? [])].map(({ user, chats }) => [user, chats]));
  const found = [...known.keys()].filter((user) => matches(`${user} ${userName(user)}`, search));
  // A user's memory outlasts their pruned conversations, so any id can be opened.
  const listed = search.trim() && !found.includes(search.trim()) ? [...found, search.trim()] : found;
  const node = knowledge.find((each) => each.id === shown.node);

  const item = (icon: IconName, title: string, choice: Choice) => (
    <button
      key={choice.node ?? choice.user}
      aria-current={(choice.node === shown.node && choice.user === shown.user) || undefined}
      className="flex w-full items-center gap-2.5 rounded-lg px-2.5 py-2 text-sm hover:bg-sunken md:aria-[current]:bg-sunken"
      onClick={() => setChosen(choice)}
    >
      <Icon name={icon} className="text-muted" />
      <span className="truncate font-medium">{title}</span>
    </button>
  );
  return (
    <main className="flex min-h-0 flex-1">
      <nav
        aria-label="Files and memory"
        className={`w-full shrink-0 space-y-0.5 overflow-y-auto border-r bg-panel p-2 md:w-80 ${chosen ? "max-md:hidden" : ""}`}
      >
        {knowledge.length > 0 && <h2 className="heading px-2.5 py-2">Knowledge</h2>}
        {knowledge.map((each) => item("book", titleOf(each, types), { node: each.id }))}
        <h2 className="heading px-2.5 py-2">Users</h2>
        <Search label="Find a user" className="mb-2" value={search} onChange={setSearch} />
        {list.error && <Note tone="bad">{list.error.message}</Note>}
        {listed.map((user) => item("user", userName(user), { user, chats: known.get(user) }))}
        {users && !listed.length && <p className="p-2.5 text-sm text-muted">Nobody has sent a message yet.</p>}
        <NextPage list={list} label="Show more users" />
      </nav>
      <div className={`relative min-w-0 flex-1 overflow-y-auto ${chosen ? "" : "max-md:hidden"}`}>
        <BackToList href={href({ workflow: workflow.id, view: "files" })} onClick={() => setChosen(undefined)}>
          Files and memory
        </BackToList>
        <div className="mx-auto flex max-w-5xl flex-col gap-4 p-4 sm:p-6 md:min-h-full 2xl:max-w-7xl">
          {shown.report && <Note tone="good">{shown.report}</Note>}
          {node && <h2 className="text-lg leading-snug font-semibold wrap-anywhere">{titleOf(node, types)}</h2>}
          {node && <Documents key={node.id} node={node.id} pageSize={100} />}
          {shown.user && (
            <UserFiles
              key={shown.user}
              user={shown.user}
              chats={known.get(shown.user) ?? chosen?.chats ?? []}
              onForgotten={(report) => {
                setChosen({ report });
                setFirstUser(undefined);
              }}
            />
          )}
          {users && !node && !shown.user && !shown.report && (
            <Empty
              icon="folder"
              title="Nothing is kept yet"
              text="Each user's files and memory show here once they have sent a message."
            />
          )}
        </div>
      </div>
    </main>
  );
}
