import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { saveNow } from "../editor/autosave";
import { useWorkflow } from "../editor/store";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { Browser } from "./Browser";
import { paramsOf } from "./files";

/** A knowledge node's documents, and how far they are indexed. */
export function Documents({ node, pageSize = 6 }: { node: string; pageSize?: number }) {
  const shelf = { workflow: useWorkflow().id, node };
  const { data: index, error } = useQuery({
    queryKey: ["kept", shelf, "index"],
    queryFn: async () => {
      await saveNow();
      return data(api.GET("/api/v1/workflows/{id}/nodes/{node}/index", { params: paramsOf(shelf, {}) }));
    },
    refetchInterval: (query) => query.state.data?.is_updating && 1000,
  });
  const troubled = Object.keys(index?.problems ?? {}).length;
  return (
    <section aria-label="Documents" className="space-y-2">
      <p role="status" className="flex items-center gap-2 text-sm font-medium">
        {index?.is_updating && <Icon name="spinner" className="text-accent" />}
        {index?.is_updating ? `Indexing: ${index.documents} read` : counted(index?.documents ?? 0, "document")}
        {troubled > 0 && <span className="font-normal text-warn">{troubled} cannot be fully searched</span>}
      </p>
      {error && <Note tone="bad">{error.message}</Note>}
      <Browser
        shelf={shelf}
        problems={index?.problems}
        pageSize={pageSize}
        empty="Drop PDF, Word, Excel, PowerPoint, HTML or text files here."
      />
    </section>
  );
}
