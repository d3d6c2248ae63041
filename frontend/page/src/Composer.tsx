import { useRef, useState } from "react";
import { isEnter } from "../../src/ui/enter";
import { placeOf, useKept } from "../../src/ui/useKept";
import { say } from "./look";
import { inBase64, sendMessage, type Act } from "./server";
import { randomId, visitorName } from "./visitor";

const MOST_FILES = 20;
const MOST_MEGABYTES = 10;
const MOST_CHARACTERS = 20_000;

interface Props {
  isActing: boolean;
  act: Act;
  onStop?: () => void;
}

/** What was typed and attached stays until the server has it. */
export function Composer({ isActing, act, onStop }: Props) {
  const [text = "", setText] = useKept<string>(placeOf(visitorName(), "message"));
  const [files, setFiles] = useState<File[]>([]);
  const chooser = useRef<HTMLInputElement>(null);
  // The same draft has the same key, so sending it again after a lost reply does not run it twice.
  const sent = useRef({ text, files, key: randomId() });
  const isEmpty = !text.trim() && !files.length;

  async function send() {
    if (text.length > MOST_CHARACTERS) throw new Error(say("too_long"));
    if (files.length > MOST_FILES || files.reduce((sum, file) => sum + file.size, 0) > MOST_MEGABYTES * 1024 ** 2)
      throw new Error(say("too_much_attached", { files: MOST_FILES, megabytes: MOST_MEGABYTES }));
    if (sent.current.text !== text || sent.current.files !== files) sent.current = { text, files, key: randomId() };
    const attached = await Promise.all(
      files.map(async (file) => ({ name: file.name.slice(-200), content: await inBase64(file) })),
    );
    const said = await sendMessage({ text, files: attached }, sent.current.key);
    setText((typed = "") => (typed.startsWith(text) ? typed.slice(text.length) : typed));
    setFiles((chosen) => chosen.filter((file) => !files.includes(file)));
    return said;
  }

  return (
    <form
      className="composer"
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
          aria-label={say("remove_file", { name: file.name })}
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
          aria-label={say("attach")}
          title={say("attach")}
          onClick={() => chooser.current?.click()}
        >
          +
        </button>
        <textarea
          rows={1}
          aria-label={say("message")}
          placeholder={say("write_a_message")}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={(event) => {
            if (!isEnter(event) || event.shiftKey) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        {onStop && isEmpty ? (
          <button type="button" onClick={onStop}>
            {say("stop")}
          </button>
        ) : (
          <button className="primary" disabled={isEmpty || isActing}>
            {say("send")}
          </button>
        )}
      </div>
    </form>
  );
}
