import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { refresh } from "../api/queries";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { formatTime } from "../ui/format";

export function DeletedWorkflows() {
  const [chosen, setChosen] = useState<{ id: string; name: string }>();
  const deleted = useQuery({
    queryKey: ["usage", "deleted"],
    queryFn: () => data(api.GET("/api/v1/deleted-workflows")),
  }).data;
  const erase = useMutation({
    mutationFn: (id: string) => api.DELETE("/api/v1/deleted-workflows/{id}", { params: { path: { id } } }),
    onSettled: () => refresh("usage"),
  });
  if (!deleted?.length) return null;
  return (
    <section className="space-y-2 pt-2">
      <h2 className="heading">Deleted workflows</h2>
      <p className="text-sm text-muted">Their conversations, runs and files are still on the server.</p>
      <ul className="divide-y rounded-xl border bg-panel">
        {deleted.map(({ id, name, deleted_at }) => (
          <li key={id} className="flex items-center justify-between gap-4 p-3 text-sm">
            <span className="wrap-anywhere">
              <b className="font-semibold">{name}</b> · {id} · deleted {formatTime(deleted_at)}
            </span>
            <Button
              icon="trash"
              busy={erase.isPending && erase.variables === id}
              onClick={() => setChosen({ id, name })}
            >
              Erase
            </Button>
          </li>
        ))}
      </ul>
      {chosen && (
        <Confirm
          title={`Erase what “${chosen.name}” left?`}
          description="Its runs, conversations, memory and files are erased, and this cannot be undone. Folders that you named stay, and so do the totals of its usage."
          action="Erase"
          onConfirm={() => erase.mutate(chosen.id)}
          onClose={() => setChosen(undefined)}
        />
      )}
    </section>
  );
}
