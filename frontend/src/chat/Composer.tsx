import { useIsMutating, useMutation } from "@tanstack/react-query";
import { useEffect, useEffectEvent } from "react";
import { api, data, rawBody } from "../api/client";
import type { Upload } from "../api/types";
import { useEditor } from "../editor/store";
import { Button, IconButton } from "../ui/Button";
import { chooseFiles } from "../ui/files";
import { formatSize } from "../ui/format";
import { isEnter } from "../ui/enter";
import { Icon } from "../ui/Icon";
import { changeDraft, useDraft, type Draft } from "./drafts";
import { Microphone } from "./Microphone";

const LARGEST_FILE = 25 * 1024 * 1024;
const MOST_FILES = 20;

async function upload(file: File): Promise<Upload> {
  if (file.size > LARGEST_FILE)
    throw new Error(`${file.name} has ${formatSize(file.size)}. The limit is 25 MB a file.`);
  return data(api.POST("/api/v1/uploads", { params: { query: { name: file.name } }, ...rawBody(file) })).catch(
    (error: Error) => Promise.reject(new Error(`${file.name} was not attached. ${error.message}`)),
  );
}

interface Props {
  place: string;
  /** It goes from a person to a customer, and not to the agent. */
  isReply?: boolean;
  isBlocked?: boolean;
  hearsAudio?: boolean;
  isSending: boolean;
  onSend: (draft: Draft) => Promise<void>;
  onStop?: () => void;
}

export function Composer({ place, isReply, isBlocked, hearsAudio, isSending, onSend, onStop }: Props) {
  const draft = useDraft(place) ?? { text: "", files: [], key: "" };
  const change = (changed: (before: Draft) => Partial<Draft>) =>
    changeDraft(place, (before) => {
      const after = { ...before, ...changed(before) };
      return after.text || after.files.length ? after : null;
    });

  const isAttaching = useIsMutating({ mutationKey: [place] }) > 0;
  const attach = useMutation({
    mutationKey: [place],
    mutationFn: async (files: File[]) => {
      if (draft.files.length + files.length > MOST_FILES)
        throw new Error(`A message can carry up to ${MOST_FILES} files.`);
      const failures: string[] = [];
      for (const file of files) {
        await upload(file).then(
          (uploaded) => change((before) => ({ files: [...before.files, uploaded] })),
          (error: Error) => failures.push(error.message),
        );
      }
      if (failures.length) throw new Error(failures.join("\n"));
    },
  });
  const canSend = !isBlocked && !isSending && !isAttaching && (draft.text.trim() !== "" || draft.files.length > 0);

  function send() {
    if (!canSend) return;
    // The draft stays until the server has it, and so does whatever was typed meanwhile.
    const clear = () =>
      change(({ text, files }) => ({
        text: text.startsWith(draft.text) ? text.slice(draft.text.length) : text,
        files: files.filter((file) => !draft.files.some(({ id }) => id === file.id)),
      }));
    onSend(draft).then(clear, () => undefined);
  }

  function attachFrom(transfer: DataTransfer, event: { preventDefault(): void }) {
    if (!transfer.files.length) return;
    event.preventDefault();
    attach.mutate([...transfer.files]);
  }

  const onDrop = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.files.length) return;
    attachFrom(event.dataTransfer, event);
    useEditor.setState({ panel: "chat" });
  });
  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal };
    addEventListener(
      "dragover",
      (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
      options,
    );
    addEventListener("drop", onDrop, options);
    return () => listening.abort();
  }, []);

  return (
    <div className="rounded-xl border bg-panel p-1.5 shadow-sm focus-within:border-accent">
      <div className="flex flex-wrap gap-1">
        {draft.files.map((file) => (
          <button
            key={file.id}
            aria-label={`Remove ${file.name}`}
            onClick={() => change(({ files }) => ({ files: files.filter((other) => other.id !== file.id) }))}
            className="mb-1 flex h-7 max-w-full items-center gap-1.5 rounded-lg bg-sunken px-2 text-xs"
          >
            <span className="truncate">{file.name}</span>
            <Icon name="close" className="text-muted" />
          </button>
        ))}
      </div>
      <div className="flex items-end gap-1">
        <IconButton
          icon="attach"
          label="Attach files"
          busy={isAttaching}
          onClick={() => chooseFiles({ multiple: true }, attach.mutate)}
        />
        <textarea
          aria-label={isReply ? "Reply" : "Message"}
          placeholder={isReply ? "Reply as a person" : "Message your agent"}
          rows={1}
          className="field-sizing-content max-h-48 min-w-0 flex-1 resize-none self-center py-1.5 outline-none"
          value={draft.text}
          onChange={({ target: { value: text } }) => change(() => ({ text }))}
          onPaste={(event) => attachFrom(event.clipboardData, event)}
          onKeyDown={(event) => {
            if (!isEnter(event) || event.shiftKey) return;
            // A phone has no Shift+Enter, and a reply cannot be taken back.
            if (isReply && matchMedia("(pointer: coarse)").matches) return;
            event.preventDefault();
            send();
          }}
        />
        {hearsAudio && <Microphone onRecorded={(file) => attach.mutate([file])} />}
        {onStop && (
          <Button icon="stop" onClick={onStop}>
            Stop
          </Button>
        )}
        <IconButton
          look="primary"
          icon="send"
          label={isReply ? "Send reply" : "Send"}
          busy={isSending}
          disabled={!canSend}
          onClick={send}
        />
      </div>
    </div>
  );
}
