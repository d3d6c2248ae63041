import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { refresh, useNodeTypes } from "../api/queries";
import { useCaseEdit } from "../cases/CaseDialog";
import { titleOf } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { useUserName } from "../publish/useAccessKeys";
import { worksInNamedFolder } from "../settings/keptFiles";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Labelled } from "../ui/Labelled";
import { discardKept } from "../ui/useKept";
import { Browser } from "./Browser";
import { OldCopies } from "./OldCopies";

interface Props {
  user: string;
  chats: (string | null)[];
  onForgotten: (report: string) => void;
}

export function UserFiles({ user, chats: latestChats, onForgotten }: Props) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const name = useUserName()(user);
  const path = { id: workflow.id };
  const agents = workflow.nodes.filter((node) => node.type === "deep_agent");
  const [node, setNode] = useState(agents[0]?.id);
  const [chat, setChat] = useState(latestChats[0]);
  const [caseEdit, keepCaseEdit] = useCaseEdit(workflow.id);
  const [isAsking, setIsAsking] = useState(false);
  const { data: conversations } = useQuery({
    queryKey: ["conversations", workflow.id, "of", user],
    queryFn: () =>
      data(api.GET("/api/v1/workflows/{id}/conversations", { params: { path, query: { user, limit: 1000 } } })),
  });
  const forget = useMutation({
    mutationFn: () => data(api.DELETE("/api/v1/workflows/{id}/user", { params: { path, query: { user } } })),
    onSuccess: async ({ conversations, runs, files, cases, folders }) => {
      const parts = [counted(conversations, "conversation"), counted(runs, "run"), counted(files, "kept file")];
      if (cases) parts.push(counted(cases, "test"));
      const erased = new Intl.ListFormat("en").format([...parts, ...folders.map((each) => `the folder ${each}`)]);
      discardKept(workflow.id, user);
      if (caseEdit?.opened.made_from?.user === user) keepCaseEdit(undefined);
      await refresh();
      onForgotten(`“${name}” is forgotten. Erased: ${erased}.`);
    },
  });
  const listed = [...latestChats, ...(conversations ?? []).map((each) => each.chat)];
  if (chat === undefined && conversations) setChat(listed[0] ?? null);
  const chats = listed.length ? [...new Set([...listed, ...(chat === undefined ? [] : [chat])])] : [];
  const keepsCopies = worksInNamedFolder(agents.find((each) => each.id === node)?.config ?? {});
  return (
    <>
      <div className="flex items-start gap-2">
        <div className="min-w-0 flex-1 wrap-anywhere">
          <h2 className="text-lg leading-snug font-semibold">{name}</h2>
          {name !== user && <p className="mt-1 text-xs text-muted">User id: {user}</p>}
        </div>
        <Button icon="trash" busy={forget.isPending} onClick={() => setIsAsking(true)}>
          Forget this user
        </Button>
      </div>
      <div className="flex gap-3 empty:hidden *:min-w-0 *:flex-1">
        {agents.length > 1 && (
          <Labelled label="Agent">
            <select className="input" value={node} onChange={(event) => setNode(event.target.value)}>
              {agents.map((each) => (
                <option key={each.id} value={each.id}>
                  {titleOf(each, types)}
                </option>
              ))}
            </select>
          </Labelled>
        )}
        {chats.length > 0 && (
          <Labelled label="Conversation">
            <select className="input" value={chat ?? ""} onChange={(event) => setChat(event.target.value || null)}>
              {chats.map((each) => (
                <option key={each} value={each ?? ""}>
                  {conversations?.find((known) => known.chat === each)?.title.slice(0, 80) || (each ?? "Main")}
                </option>
              ))}
            </select>
          </Labelled>
        )}
      </div>
      {node && chat !== undefined && (
        <Browser
          key={`${node}/${chat ?? ""}`}
          shelf={{ workflow: workflow.id, node, user, chat }}
          empty="The agent keeps no files here. Its “Keep files” and “Memory files” settings decide what it keeps."
          keepsCopies={keepsCopies}
        />
      )}
      {node && keepsCopies && <OldCopies key={node} shelf={{ workflow: workflow.id, node, user, chat }} />}
      {isAsking && (
        <Confirm
          title={`Forget “${name}”?`}
          description="This workflow's conversations with them are erased, with their runs, files and memory, and the tests made from them. A folder that all users share stays as it is. This cannot be undone."
          action="Forget"
          onConfirm={forget.mutate}
          onClose={() => setIsAsking(false)}
        />
      )}
    </>
  );
}
