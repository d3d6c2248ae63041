import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { saveNow } from "../editor/autosave";
import { useWorkflow } from "../editor/store";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { counted, withLineEndsOf } from "../ui/format";
import { Note } from "../ui/Note";
import { toast } from "../ui/Toasts";
import { asConfig, type WidgetProps } from "./schema";

/** Paths with their text. */
export function FilesField({ value, onChange, input, node }: WidgetProps) {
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
            onChange={(event) => save(files.with(index, [path, withLineEndsOf(String(text), event.target.value)]))}
          />
        </div>
      ))}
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
