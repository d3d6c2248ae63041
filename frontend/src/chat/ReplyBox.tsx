import { useMutation } from "@tanstack/react-query";
import { api, ApiError } from "../api/client";
import { placeIn } from "../api/places";
import { refresh } from "../api/queries";
import { useSignedIn } from "../api/signedIn";
import type { Run } from "../api/types";
import type { Whose } from "../route";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";
import { Composer } from "./Composer";
import type { Draft } from "./drafts";
import { personNamed } from "./people";

interface Props {
  whose: Whose;
  /** The hand-over that stands, if one does. */
  handover: Run["handover"] | undefined;
  onSent: () => void;
}

function whoHasIt(handover: Props["handover"], ownName: string): string {
  if (!handover) return "The agent has this conversation. A reply from you takes it over.";
  if (!handover.taken_by) return "They are waiting for a person.";
  const person = handover.taken_by === ownName ? "You have" : `${personNamed(handover.taken_by)} has`;
  return `${person} this conversation. The agent stays silent.`;
}

/** It is still shown when the server is back, so it speaks of the past. */
const whyUnsent = (error: Error) =>
  error instanceof ApiError && !error.status ? "Your reply could not reach the server. Send it again." : error.message;

/** What is typed here reaches the customer as a person's reply. The draft belongs to this conversation alone. */
export function ReplyBox({ whose: { workflow: id, user, chat }, handover, onSent }: Props) {
  const { name } = useSignedIn();
  const reply = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async ({ text, files, key }: Draft) => {
      const params = { path: { id }, header: { "idempotency-key": key } };
      const body = { user, chat, text, files: files.map((file) => file.id) };
      await api.POST("/api/v1/workflows/{id}/conversation/replies", { params, body });
      onSent();
      void refresh("runs");
    },
  });
  const giveBack = useMutation({
    mutationFn: () =>
      api.DELETE("/api/v1/workflows/{id}/conversation/handover", { params: { path: { id }, query: { user, chat } } }),
    onSettled: () => refresh("runs"),
  });
  const place = placeIn(id, user, "reply", chat);
  return (
    <>
      {reply.error && <Note tone="bad">{whyUnsent(reply.error)}</Note>}
      <div className="flex items-center gap-2 pl-1">
        <p className="min-w-0 flex-1 text-xs wrap-anywhere text-muted">{whoHasIt(handover, name)}</p>
        {handover && (
          <Button icon="undo" busy={giveBack.isPending} disabled={reply.isPending} onClick={() => giveBack.mutate()}>
            Give back to the agent
          </Button>
        )}
      </div>
      <Composer key={place} place={place} isReply isSending={reply.isPending} onSend={reply.mutateAsync} />
    </>
  );
}
