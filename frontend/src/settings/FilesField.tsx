import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { saveNow } from "../editor/autosave";
import { isSame } from "../editor/merge";
import { useWorkflow } from "../editor/store";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { counted, withLineEndsOf } from "../ui/format";
import { Note } from "../ui/Note";
import { toast } from "../ui/Toasts";
import { newRow, repeatedNames, useRows } from "./rows";
import { asConfig, unfinished, unfinishedRows, type WidgetProps } from "./schema";

type InitialFile = [path: string, text: string];

function valueFor(files: InitialFile[]) {
  if (repeatedNames(files).size) return unfinished(files);
  return files.length ? Object.fromEntries(files) : undefined;
}

// An object lists its keys of digits first, which must not move a row whose path is being typed.
const meanTheSame = (one: InitialFile[], other: InitialFile[]) => isSame(valueFor(one), valueFor(other));

/** Paths with their text. */
export function FilesField({ value, onChange, input, node }: WidgetProps) {
  const stored = unfinishedRows(value) ?? Object.entries(asConfig(value));
  const files = stored.map(([path, text]): InitialFile => [path ?? "", String(text)]);
  const [rows, change] = useRows(files, (changed) => onChange(valueFor(changed)), meanTheSame);
  const repeated = repeatedNames(files);

  function add() {
    let number = 1;
    while (files.some(([path]) => path === `/file-${number}.md`)) number++;
    change([...rows, newRow<InitialFile>([`/file-${number}.md`, ""])]);
  }

  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      {rows.map((row, index) => {
        const [path, text] = row.item;
        const isRepeated = repeated.has(path);
        const replace = (item: InitialFile) => change(rows.with(index, { ...row, item }));
        return (
          <div key={row.id} className="space-y-1.5 rounded-lg border p-2">
            <div className="flex gap-1">
              <input
                aria-label="Path"
                aria-invalid={isRepeated}
                className="input font-mono text-xs"
                value={path}
                onChange={({ target }) => replace([target.value, text])}
              />
              <IconButton icon="trash" label={`Remove ${path}`} onClick={() => change(rows.toSpliced(index, 1))} />
            </div>
            {isRepeated && <p className="text-xs font-medium text-bad">Another file has this path. Change one.</p>}
            <textarea
              aria-label={`Text of ${path}`}
              className="input block field-sizing-content max-h-60 min-h-16"
              value={text}
              onChange={({ target }) => replace([path, withLineEndsOf(text, target.value)])}
            />
          </div>
        );
      })}
      <Button icon="add" onClick={add}>
        Add a file
      </Button>
      {files.length > 0 &&
        ["conversation", "store", "filesystem"].includes(String(node.config?.filesystem_backend)) && (
          <Reset node={node.id} paths={files.map(([path]) => path)} />
        )}
    </div>
  );
}

/** Where files outlast a message, an edit here reaches only those who have no copy yet. */
function Reset({ node, paths }: { node: string; paths: string[] }) {
  const path = { id: useWorkflow().id, node };
  const [isAsking, setIsAsking] = useState(false);
  const reset = useMutation({
    mutationFn: async () => {
      await saveNow();
      return data(api.DELETE("/api/v1/workflows/{id}/nodes/{node}/initial-files", { params: { path } }));
    },
    onSuccess: (count) => toast(`Deleted ${counted(count, "stored file")}. The next message gets these texts.`),
  });
  return (
    <Note tone="plain">
      A change here does not reach the copies that are already stored.{" "}
      <button className="font-medium underline" disabled={reset.isPending} onClick={() => setIsAsking(true)}>
        Reset the stored copies
      </button>
      {isAsking && (
        <Confirm
          title="Reset the stored copies?"
          description={`Every stored copy of these files is deleted, with whatever was changed in it: ${paths.slice(0, 20).join(", ")}${paths.length > 20 ? " and more" : ""}. Other files stay.`}
          action="Reset"
          onConfirm={reset.mutate}
          onClose={() => setIsAsking(false)}
        />
      )}
    </Note>
  );
}
