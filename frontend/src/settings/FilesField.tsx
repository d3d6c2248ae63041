import { useState } from "react";
import { Button, IconButton } from "../ui/Button";
import { asConfig, type WidgetProps } from "./schema";

/** Paths with their text. */
export function FilesField({ value, onChange, input }: WidgetProps) {
  const files = Object.entries(asConfig(value));
  // While a path is typed it may pass through another file's, which must not replace that file.
  const [clash, setClash] = useState<{ index: number; path: string }>();
  const isTaken = (path: string, except = -1) => files.some(([other], index) => other === path && index !== except);
  const save = (entries: [string, unknown][]) => onChange(entries.length ? Object.fromEntries(entries) : undefined);

  function add() {
    let number = 1;
    while (isTaken(`/file-${number}.md`)) number++;
    save([...files, [`/file-${number}.md`, ""]]);
  }

  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {files.map(([path, text], index) => (
        <div key={index} className="space-y-1.5 rounded-lg border p-2">
          <div className="flex gap-1">
            <input
              aria-label="Path"
              aria-invalid={clash?.index === index}
              className="input font-mono text-xs"
              value={clash?.index === index ? clash.path : path}
              onBlur={() => setClash(undefined)}
              onChange={({ target: { value: typed } }) => {
                setClash(isTaken(typed, index) ? { index, path: typed } : undefined);
                if (!isTaken(typed, index)) save(files.with(index, [typed, text]));
              }}
            />
            <IconButton icon="trash" label={`Remove ${path}`} onClick={() => save(files.toSpliced(index, 1))} />
          </div>
          <textarea
            aria-label={`Text of ${path}`}
            className="input block field-sizing-content max-h-60 min-h-16"
            value={String(text)}
            onChange={(event) => save(files.with(index, [path, event.target.value]))}
          />
        </div>
      ))}
      <Button icon="add" onClick={add}>
        Add a file
      </Button>
    </div>
  );
}
