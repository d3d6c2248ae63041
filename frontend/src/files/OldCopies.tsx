import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { refresh } from "../api/queries";
import { saveNow } from "../editor/autosave";
import { Button } from "../ui/Button";
import { counted, formatTime, sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { matches, Search } from "../ui/Search";
import { paramsOf, type Shelf } from "./files";

const PAGE = 20;

/** What was deleted or replaced in a root folder that the owner named. */
export function OldCopies({ shelf }: { shelf: Shelf }) {
  const [search, setSearch] = useState("");
  const [shownCount, setShownCount] = useState(PAGE);
  const { data: copies = [], error } = useQuery({
    queryKey: ["kept", shelf, "old-copies"],
    queryFn: async () => {
      await saveNow(); // The server has to know of the folder.
      return data(api.GET("/api/v1/workflows/{id}/nodes/{node}/old-copies", { params: paramsOf(shelf, {}) }));
    },
  });
  const restore = useMutation({
    mutationFn: (copy: string) => {
      const { path, query } = paramsOf(shelf, {});
      return api.POST("/api/v1/workflows/{id}/nodes/{node}/old-copies/{copy}/restore", {
        params: { path: { ...path, copy }, query },
      });
    },
    onSettled: () => refresh("kept", shelf),
  });
  const found = copies.filter((each) => matches(each.path, search));
  return (
    <section className="space-y-2 pt-2">
      <h3 className="heading">Deleted and replaced</h3>
      <p className="text-xs text-muted">
        What a file tool deletes or replaces in this folder is kept for 30 days. When you restore it, whatever is in its
        place is kept in turn.
      </p>
      {error && <Note tone="bad">{error.message}</Note>}
      {(copies.length > PAGE || search) && <Search label="Find an old copy" value={search} onChange={setSearch} />}
      <ul aria-label="Deleted and replaced" className="divide-y rounded-lg border bg-panel text-sm empty:hidden">
        {found.slice(0, shownCount).map((each) => (
          <li key={each.id} className="flex items-center gap-2 py-1 pr-1 pl-2.5">
            <Icon name={each.is_folder ? "folder" : "file"} className="text-muted" />
            <span className="flex min-w-0 flex-1 gap-x-2 max-sm:flex-col sm:items-baseline">
              <span className="flex-1 font-medium wrap-anywhere">{each.path}</span>
              <span className="shrink-0 text-xs text-muted">
                {sentence(each.change)} {formatTime(each.changed_at)}
              </span>
            </span>
            <Button
              look="quiet"
              aria-label={`Restore ${each.path}`}
              busy={restore.isPending && restore.variables === each.id}
              onClick={() => restore.mutate(each.id)}
            >
              Restore
            </Button>
          </li>
        ))}
      </ul>
      {found.length > shownCount && (
        <Button look="quiet" className="w-full" onClick={() => setShownCount(shownCount + 100)}>
          Show more of {counted(found.length, "change")}
        </Button>
      )}
    </section>
  );
}
