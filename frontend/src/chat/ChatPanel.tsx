import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, data, randomId } from "../api/client";
import { placeIn } from "../api/places";
import { refresh } from "../api/queries";
import { hasEnded, isActive, type Run } from "../api/types";
import { saveNow } from "../editor/autosave";
import { edit, useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { ConnectModel } from "../models/ConnectModel";
import { isScripted, withModel } from "../models/models";
import { useUserName } from "../publish/useAccessKeys";
import { inboxHref } from "../route";
import { useStop } from "../runs/useStop";
import { ChatReminders } from "../schedules/Reminders";
import { Button, IconButton } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { ownZone } from "../ui/ownZone";
import { toast } from "../ui/Toasts";
import { Composer } from "./Composer";
import { Conversations } from "./Conversations";
import { CustomerBar, CustomerDialog } from "./Customer";
import { isMadeUp, isOwnUser, sentAs } from "./customers";
import type { Draft } from "./drafts";
import { Onlooker } from "./Onlooker";
import { isPersonsPart, PersonsPart } from "./PersonsPart";
import { Problems } from "./Problems";
import { ReplyBox } from "./ReplyBox";
import { Attachments } from "./RunFiles";
import { Turn } from "./Turn";
import { useConversation } from "./useConversation";
import { useFollowing } from "./useFollowing";
import { useHandover } from "./useHandover";

const TOUR_MESSAGE = "Budget a picnic for 12.";

function whatAMessageDoes({ questions, approvals }: Run): string {
  if (questions.length) return "Your next message answers the question.";
  const isOwners = approvals.some((each) => each.approver === "owner");
  return `Decide above. A new message ${isOwners ? "waits until then" : "cancels the waiting call"}.`;
}

export function ChatPanel({ isWide }: { isWide?: boolean }) {
  const workflow = useWorkflow();
  const { problems } = useCheck();
  const { speaker, opening, turns, error, showEarlier, switchTo, startNew } = useConversation(workflow.id);
  const [dialog, setDialog] = useState<"model" | "clear" | "customer" | "conversations">();
  const [writesIn, setWritesIn] = useState<string>();
  const { scroller, content, follow, holdPlace } = useFollowing();
  const path = { id: workflow.id };
  const whose = { workflow: workflow.id, ...speaker };
  const handover = useHandover(whose, turns);
  // A message goes ahead of the runs that nobody watches, so the oldest need not be the one at work.
  const atWork = turns?.find((run) => run.status === "running" && !run.retry_at);
  const current = atWork ?? turns?.find((run) => isActive(run.status) && run.kind === "message");
  const waiting = turns?.find((run) => run.approvals.length + run.questions.length > 0 && run.status === "waiting");
  // A message that answered or steered a run is part of that run.
  const lastTurn = turns?.findLast((run) => !run.joined_to);
  const shownOnCanvas = atWork ?? waiting ?? lastTurn;
  const isOwn = isOwnUser(speaker.user);
  const userName = useUserName();

  const send = useMutation({
    mutationFn: async ({ text, files, key, replaces }: Draft & { replaces?: string }) => {
      await saveNow();
      if (text.startsWith("/") && !files.length) {
        const request = { params: { path }, body: { ...speaker, text } };
        const { said } = await data(api.POST("/api/v1/workflows/{id}/conversation/commands", request));
        if (said !== null) {
          toast(said);
          return refresh("runs");
        }
      }
      // A customer's conversation only ever meets the live version.
      const sender = { ...speaker, ...sentAs(speaker.user), draft: isOwn, timezone: isOwn ? ownZone() : "" };
      const body = { ...sender, text, replaces, files: files.map((file) => file.id) };
      await api.POST("/api/v1/workflows/{id}/runs", { params: { path, header: { "idempotency-key": key } }, body });
      follow();
      await refresh("runs");
    },
  });
  const stop = useStop();
  const clear = useMutation({
    mutationFn: () => api.DELETE("/api/v1/workflows/{id}/conversation", { params: { path, query: speaker } }),
    onSettled: () => refresh("runs"),
  });
  const replaced = new Set(turns?.map((run) => run.replaces));
  const conversations = (
    <Conversations
      workflow={workflow.id}
      current={speaker}
      onChoose={(chosen) => {
        switchTo(chosen);
        setDialog(undefined);
      }}
    />
  );
  const column = isWide ? "mx-auto w-full max-w-3xl" : "";
  const place = placeIn(workflow.id, speaker.user, "draft", speaker.chat);
  const isMembers = !!turns?.length && !turns.some((run) => run.is_guest);
  const mayWrite = isOwn || (isMembers && writesIn === place);

  return (
    <>
      {isWide && <div className="hidden w-72 shrink-0 flex-col border-r p-2 md:flex">{conversations}</div>}
      <div className="flex min-h-0 min-w-0 flex-1 flex-col">
        <div className="flex h-11 shrink-0 items-center border-b pr-2 pl-4 min-[1700px]:h-14">
          <h2 className="flex-1 truncate text-sm font-medium">
            {turns?.length === 0 ? "New conversation" : opening === "" ? "Attachment" : (opening ?? "Conversation")}
          </h2>
          <IconButton icon="user" label="Try it as a customer" onClick={() => setDialog("customer")} />
          <IconButton
            icon="history"
            label="Conversations"
            className={isWide ? "md:hidden" : ""}
            onClick={() => setDialog("conversations")}
          />
          <IconButton
            icon="trash"
            label="Clear this conversation"
            disabled={!turns?.length}
            onClick={() => setDialog("clear")}
          />
          <IconButton
            icon="add"
            label="New conversation"
            disabled={!turns?.length}
            onClick={() => startNew(isOwn ? speaker.user : undefined)}
          />
        </div>
        {isMadeUp(speaker.user) && <CustomerBar user={speaker.user} onLeave={() => startNew()} />}
        {isScripted(workflow) && (
          <div className="flex items-center gap-2 border-b bg-amber/12 py-1 pr-2 pl-4 text-xs">
            <Icon name="scroll" className="text-warn" />
            <p className="flex-1">
              <b className="font-semibold">Scripted.</b> These replies are pre-written.
            </p>
            <Button className="text-xs" onClick={() => setDialog("model")}>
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
          <div ref={content} className={`flex min-h-full flex-col gap-6 p-4 ${column}`}>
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
            {turns?.map((run, index) =>
              isPersonsPart(run) ? (
                <PersonsPart key={run.run_id} run={run} side="left" />
              ) : run.joined_to && turns.some((each) => each.run_id === run.joined_to) ? (
                // Its text is shown where it reached the agent.
                <div key={run.run_id} className="flex flex-col items-end gap-1.5 empty:hidden">
                  <Attachments run={run} />
                </div>
              ) : (
                <Turn
                  key={run.run_id}
                  run={run}
                  earlier={turns.slice(0, index)}
                  lightsCanvas={run === shownOnCanvas}
                  onStop={() => stop.mutate(run.run_id)}
                  isReplaced={replaced.has(run.run_id)}
                  onResend={
                    mayWrite && run === lastTurn && run.kind === "message" && hasEnded(run.status) && !problems.length
                      ? (text) =>
                          send.mutateAsync({ text, files: [], key: `again-${run.run_id}`, replaces: run.run_id })
                      : undefined
                  }
                />
              ),
            )}
            {turns?.length === 0 && isOwn && (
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
        <div className={`space-y-2 px-4 pb-4 ${column}`}>
          {error && <Note tone="bad">{error.message}</Note>}
          {waiting && mayWrite && !handover && <p className="text-xs text-muted">{whatAMessageDoes(waiting)}</p>}
          <ChatReminders workflow={workflow.id} speaker={speaker} />
          <Problems />
          {!isOwn && (
            <Onlooker
              user={speaker.user}
              isWritingAsUser={mayWrite}
              onWriteAsUser={isMembers ? (isOn) => setWritesIn(isOn ? place : undefined) : undefined}
              onLeave={() => startNew()}
            />
          )}
          {mayWrite && handover && (
            <Note tone="plain">
              A person has this conversation, so the agent stays silent.{" "}
              <a className="underline" href={inboxHref(whose)}>
                Reply in the Inbox
              </a>
            </Note>
          )}
          {!mayWrite && !!turns?.length && <ReplyBox key={place} whose={whose} handover={handover} onSent={follow} />}
          {mayWrite && (
            <Composer
              key={place}
              place={place}
              isBlocked={problems.length > 0}
              hearsAudio={workflow.nodes.some((node) => node.config?.transcription_model)}
              isSending={send.isPending}
              onSend={send.mutateAsync}
              onStop={current && (() => stop.mutate(current.run_id))}
            />
          )}
        </div>
      </div>
      {dialog === "conversations" && (
        <Dialog title="Conversations" onClose={() => setDialog(undefined)}>
          {conversations}
        </Dialog>
      )}
      {dialog === "customer" && (
        <CustomerDialog
          onClose={() => setDialog(undefined)}
          onChoose={(user) => {
            startNew(user);
            setDialog(undefined);
          }}
        />
      )}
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
          title={isOwn ? "Clear this conversation?" : `Clear the conversation of ${userName(speaker.user)}?`}
          description="The agent forgets it, with its attachments, and its background tasks stop. Its reminders stay, and so do its runs in the run history."
          action="Clear"
          onConfirm={() => clear.mutate()}
          onClose={() => setDialog(undefined)}
        />
      )}
    </>
  );
}
