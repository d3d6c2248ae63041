import { useRef, useState } from "react";
import { ask, inBase64, type Act } from "./server";
import { randomId } from "./visitor";

const MOST_BYTES = 10 * 1024 * 1024;
const MOST_CHARACTERS = 20_000;

interface Props {
  isActing: boolean;
  act: Act;
  onStop?: () => void;
}

/** What was typed and attached stays until the server has it. */
export function Composer({ isActing, act, onStop }: Props) {
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const chooser = useRef<HTMLInputElement>(null);
  // The same draft has the same key, so sending it again after a lost reply does not run it twice.
  const sent = useRef({ text, files, key: randomId() });
  const isEmpty = !text.trim() && !files.length;

  async function send() {
    if (text.length > MOST_CHARACTERS) throw new Error("That is too long. Please send it as a file.");
    if (files.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES)
      throw new Error("A message's files can have 10 MB together.");
    if (sent.current.text !== text || sent.current.files !== files) sent.current = { text, files, key: randomId() };
    const attached = await Promise.all(
      files.map(async (file) => ({ name: file.name.slice(-200), content: await inBase64(file) })),
    );
    await ask("messages", { json: { text, files: attached }, headers: { "idempotency-key": sent.current.key } });
    setText((typed) => (typed.startsWith(text) ? typed.slice(text.length) : typed));
    setFiles((chosen) => chosen.filter((file) => !files.includes(file)));
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!isEmpty && !isActing) act(send);
      }}
    >
      {files.map((file, index) => (
        <button
          key={index}
          type="button"
          className="chip"
          aria-label={`Remove ${file.name}`}
          onClick={() => setFiles(files.toSpliced(index, 1))}
        >
          {file.name} ×
        </button>
      ))}
      <div className="row">
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            setFiles([...files, ...(target.files ?? [])]);
            target.value = "";
          }}
        />
        <button
          type="button"
          className="quiet"
          aria-label="Attach a file"
          title="Attach a file"
          onClick={() => chooser.current?.click()}
        >
          +
        </button>
        <textarea
          rows={1}
          aria-label="Message"
          placeholder="Write a message"
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        {onStop && isEmpty ? (
          <button type="button" onClick={onStop}>
            Stop
          </button>
        ) : (
          <button className="primary" disabled={isEmpty || isActing}>
            Send
          </button>
        )}
      </div>
    </form>
  );
}
