import { useMutation } from "@tanstack/react-query";
import { placeInRun } from "../api/places";
import type { Run } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { withLineEndsOf } from "../ui/format";
import { ActionForm } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { changeDraft, useDraft } from "./drafts";
import { Attachments } from "./RunFiles";
import { Unsent } from "./Unsent";

const SHOWN_CHARACTERS = 4000;

export const editOf = (run: Run) => placeInRun(run, "edit");

export const alreadyRan = (tools: string[]) =>
  `These tools have already run: ${tools.join(", ")}. Asking again does not undo what they did, and they may run again.`;

export const Bubble = ({ text, className = "" }: { text: string; className?: string }) => (
  <p
    className={`min-w-0 rounded-2xl rounded-br-md bg-brand px-3.5 py-2 wrap-anywhere whitespace-pre-wrap text-white ${className}`}
  >
    {text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text}
  </p>
);

interface Props {
  run: Run;
  toolsRun: string[];
  onResend?: (text: string) => Promise<void>;
}

/** A person's message. The last one can be edited and sent again, with its attachments. */
export function Asked({ run, toolsRun, onResend }: Props) {
  const typed = useDraft(editOf(run))?.text;
  const setTyped = (text?: string) => changeDraft(editOf(run), () => (text === undefined ? null : { text, files: [] }));
  const resend = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async () => {
      await onResend?.(withLineEndsOf(run.text, typed ?? ""));
      setTyped(undefined);
    },
  });
  if (typed !== undefined && onResend) {
    return (
      <ActionForm onSubmit={resend.mutate}>
        <textarea
          autoFocus
          aria-label="Edited message"
          className="input block field-sizing-content max-h-72 min-h-16"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        {toolsRun.length > 0 && <Note tone="warn">{alreadyRan(toolsRun)}</Note>}
        <div className="flex justify-end gap-2">
          <Button onClick={() => setTyped(undefined)}>Cancel</Button>
          <Button look="primary" type="submit" busy={resend.isPending}>
            Send again
          </Button>
        </div>
      </ActionForm>
    );
  }
  return (
    <div className="group flex flex-col items-end gap-1.5">
      <div className="flex max-w-full items-end gap-0.5">
        <div className="flex text-xs group-focus-within:opacity-100 group-hover:opacity-100 pointer-fine:opacity-0">
          {run.text && <CopyButton label="Copy the message" text={() => run.text} />}
          {onResend && <IconButton icon="edit" label="Edit and resend" onClick={() => setTyped(run.text)} />}
        </div>
        {run.text && <Bubble text={run.text} />}
      </div>
      <Attachments run={run} />
      {typed !== undefined && typed !== run.text && (
        <Unsent noun="edit" text={typed} onDiscard={() => setTyped(undefined)} />
      )}
    </div>
  );
}
