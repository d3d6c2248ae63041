import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, randomId } from "../api/client";
import { refresh } from "../api/queries";
import { isActive } from "../api/types";
import { edit, useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { ConnectModel } from "../models/ConnectModel";
import { isScripted, withModel } from "../models/models";
import { Warnings } from "../settings/Warnings";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { formatTime } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Menu, type MenuItem } from "../ui/Menu";
import { Note } from "../ui/Note";
import { Composer, type Draft } from "./Composer";
import { Problems } from "./Problems";
import { Turn } from "./Turn";
import { useConversation } from "./useConversation";
import { useFollowing } from "./useFollowing";

const TOUR_MESSAGE = "Budget a picnic for 12.";

export function ChatPanel({ beforeSend }: { beforeSend: () => Promise<void> }) {
  const workflow = useWorkflow();
  const { problems } = useCheck();
  const { speaker, turns, error, all, showEarlier, switchTo } = useConversation(workflow.id);
  const [dialog, setDialog] = useState<"model" | "clear">();
  const { scroller, content, follow } = useFollowing();
  const path = { id: workflow.id };
  const current = turns?.find((run) => isActive(run.status));
  const shownOnCanvas = turns?.find((run) => run.status === "running" || run.status === "waiting") ?? turns?.at(-1);

  const send = useMutation({
    mutationFn: async ({ text, files, key }: Draft) => {
      await beforeSend();
      const body = { ...speaker, text, files: files.map((file) => file.id) };
      await api.POST("/api/v1/workflows/{id}/runs", { params: { path, header: { "idempotency-key": key } }, body });
      follow();
      await refresh("runs");
    },
  });
  const stop = useMutation({
    mutationFn: (id: string) => api.POST("/api/v1/runs/{id}/stop", { params: { path: { id } } }),
    onSettled: () => refresh("runs"),
  });
  const clear = useMutation({
    mutationFn: () => api.DELETE("/api/v1/workflows/{id}/conversation", { params: { path, query: speaker } }),
    onSettled: () => refresh("runs"),
  });
  const startNew = () => switchTo({ user: "local", chat: randomId(8) });
  const earlier = all.map((each): MenuItem => ({
    icon: each.user === speaker.user && each.chat === speaker.chat ? "check" : "comments",
    text: `${each.user === "local" ? "" : `${each.user}: `}${each.title || "Attachment"}`,
    note: formatTime(each.updated_at),
    onSelect: () => switchTo(each),
  }));
  const title = all.find((each) => each.user === speaker.user && each.chat === speaker.chat)?.title;

  return (
    <>
      <div className="flex h-11 shrink-0 items-center border-b pr-2 pl-4">
        <h2 className="flex-1 truncate text-sm font-medium">{title || "New conversation"}</h2>
        {earlier.length > 0 && <Menu icon="history" label="Conversations" items={earlier} />}
        <IconButton
          icon="trash"
          label="Clear this conversation"
          disabled={!turns?.length}
          onClick={() => setDialog("clear")}
        />
        <IconButton icon="add" label="New conversation" disabled={!turns?.length} onClick={startNew} />
      </div>
      {isScripted(workflow) && (
        <div className="flex items-center gap-2 border-b bg-amber/12 py-1.5 pr-2 pl-4 text-xs">
          <Icon name="scroll" className="text-warn" />
          <p className="flex-1">
            <b className="font-semibold">Scripted.</b> These replies are pre-written.
          </p>
          <Button className="h-7 text-xs" onClick={() => setDialog("model")}>
            Use a real model
          </Button>
        </div>
      )}
      <div
        ref={scroller}
        tabIndex={0}
        role="log"
        aria-label="Messages"
        className="relative flex-1 overflow-y-auto outline-offset-[-2px]"
      >
        <div ref={content} className="flex min-h-full flex-col gap-6 p-4">
          {showEarlier && (
            <Button look="quiet" onClick={showEarlier}>
              Show earlier messages
            </Button>
          )}
          {turns?.map((run) => (
            <Turn
              key={run.run_id}
              run={run}
              lightsCanvas={run === shownOnCanvas}
              onStop={() => stop.mutate(run.run_id)}
              onRetry={
                run === turns.at(-1) && !run.attachments.length
                  ? () => send.mutate({ text: run.text, files: [], key: randomId(16) })
                  : undefined
              }
            />
          ))}
          {turns?.length === 0 && (
            <Empty
              icon="comments"
              title="Talk to your agent"
              text="Its plan, tool calls, subagents and cost show here as they happen."
            >
              {workflow.id.startsWith("tour") && isScripted(workflow) && (
                <Button
                  look="primary"
                  icon="play"
                  busy={send.isPending}
                  onClick={() => send.mutate({ text: TOUR_MESSAGE, files: [], key: randomId(16) })}
                >
                  {TOUR_MESSAGE}
                </Button>
              )}
            </Empty>
          )}
        </div>
      </div>
      <div className="space-y-2 px-3 pb-3">
        {error && <Note tone="bad">{error.message}</Note>}
        {turns?.some((run) => run.status === "waiting") && (
          <p className="px-1 text-xs text-warn">
            Use the buttons above to decide. A new message cancels the waiting call.
          </p>
        )}
        <Warnings />
        <Problems problems={problems} />
        <Composer
          storageKey={`deepnode.draft.${workflow.id}`}
          isBlocked={problems.length > 0}
          isSending={send.isPending}
          onSend={send.mutateAsync}
          onStop={current && (() => stop.mutate(current.run_id))}
        />
      </div>
      {dialog === "model" && (
        <ConnectModel
          onClose={() => setDialog(undefined)}
          onChosen={(model) => {
            edit((before) => withModel(before, model, "scripted_model"));
            setDialog(undefined);
            // The real model should not take the script's replies for its own.
            if (turns?.length) startNew();
          }}
        />
      )}
      {dialog === "clear" && (
        <Confirm
          title="Clear this conversation?"
          description="The agent forgets it, with its attachments. Its runs stay in the run history."
          action="Clear"
          onConfirm={() => clear.mutate()}
          onClose={() => setDialog(undefined)}
        />
      )}
    </>
  );
}
