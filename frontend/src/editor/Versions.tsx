import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { useNodeTypes } from "../api/queries";
import { fittedTo } from "../api/workflows";
import { Changes } from "../releases/Changes";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { formatTime } from "../ui/format";
import { Note } from "../ui/Note";
import { saveNow } from "./autosave";
import { changesBetween } from "./changes";
import { useWorkflow } from "./store";
import { useReplace } from "./useReplace";

export function Versions({ onClose }: { onClose: () => void }) {
  const { id } = useWorkflow();
  const { data: versions, error } = useQuery({
    queryKey: ["versions", id],
    queryFn: async () => {
      await saveNow().catch(() => undefined);
      return data(api.GET("/api/v1/workflows/{id}/versions", { params: { path: { id } } }));
    },
    gcTime: 0,
  });
  const [chosen, setChosen] = useState<string>();
  const shown = chosen ?? versions?.[0]?.revision;
  return (
    <Dialog
      wide
      title="Versions"
      description="A version is kept when it runs or goes live, every few minutes while you edit, and before a node is removed."
      onClose={onClose}
    >
      {error && <Note tone="bad">{error.message}</Note>}
      {versions?.length === 0 && (
        <Empty icon="history" title="No earlier versions" text="They appear here once you change the workflow." />
      )}
      {shown && (
        <div className="flex gap-4 max-sm:flex-col sm:h-[min(55vh,28rem)]">
          <div
            role="group"
            aria-label="Earlier versions"
            className="shrink-0 space-y-0.5 overflow-y-auto max-sm:max-h-32 sm:w-44"
          >
            {versions?.map(({ revision, saved_at, live_until }) => (
              <button
                key={revision}
                aria-pressed={revision === shown}
                onClick={() => setChosen(revision)}
                className="block w-full rounded-lg px-2.5 py-1.5 text-left text-sm outline-offset-[-2px] hover:bg-sunken aria-pressed:bg-sunken aria-pressed:font-medium"
              >
                {formatTime(saved_at, { withSeconds: true })}
                {live_until && <span className="block text-xs font-normal text-muted">Was live</span>}
              </button>
            ))}
          </div>
          <Version revision={shown} onRestored={onClose} />
        </div>
      )}
    </Dialog>
  );
}

function Version({ revision, onRestored }: { revision: string; onRestored: () => void }) {
  const workflow = useWorkflow();
  const types = useNodeTypes();
  const path = { id: workflow.id, revision };
  const { data: earlier, error } = useQuery({
    queryKey: ["version", path],
    queryFn: async () =>
      fittedTo(path.id, await data(api.GET("/api/v1/workflows/{id}/versions/{revision}", { params: { path } }))),
    gcTime: 0,
  });
  const restore = useReplace(onRestored);
  if (!earlier) return error && <Note tone="bad">{error.message}</Note>;
  return (
    <div className="flex min-w-0 flex-1 flex-col gap-3">
      <div className="flex items-center justify-between gap-2">
        <h3 className="heading">Changes since then</h3>
        <Button look="primary" icon="undo" busy={restore.isPending} onClick={() => restore.mutate(earlier)}>
          Restore this version
        </Button>
      </div>
      <Changes changes={changesBetween(earlier, workflow, types)} none="Nothing, apart from the layout." />
    </div>
  );
}
