import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, data } from "../api/client";
import { saveNow } from "../editor/autosave";
import { useWorkflow } from "../editor/store";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { useDebounced } from "../ui/useDebounced";
import { Browser } from "./Browser";
import { paramsOf } from "./files";
import { SiteProgress } from "./SiteProgress";

/** A knowledge node's documents, and how far they are indexed. */
export function Documents({ node, pageSize = 6 }: { node: string; pageSize?: number }) {
  const workflow = useWorkflow();
  const shelf = { workflow: workflow.id, node };
  const site = useDebounced(workflow.nodes.find((each) => each.id === node)?.config?.site, 500);
  const {
    data: index,
    error,
    refetch,
  } = useQuery({
    queryKey: ["kept", shelf, "index", site],
    queryFn: async () => {
      await saveNow();
      return data(api.GET("/api/v1/workflows/{id}/nodes/{node}/index", { params: paramsOf(shelf, {}) }));
    },
    refetchInterval: (query) => query.state.data?.is_updating && 1000,
  });
  const reading = useMutation({
    mutationFn: async () => {
      await saveNow();
      await api.POST("/api/v1/workflows/{id}/nodes/{node}/site/refresh", { params: paramsOf(shelf, {}) });
      await refetch();
    },
  });
  const client = useQueryClient();
  const pages = index?.site && `${index.site.url} ${index.site.pages} ${index.site.read_at}`;
  useEffect(() => {
    const listings = ["kept", { workflow: workflow.id, node }, "folder"];
    if (pages) void client.invalidateQueries({ queryKey: listings });
  }, [client, workflow.id, node, pages]);
  const troubled = Object.keys(index?.problems ?? {}).length;
  return (
    <section aria-label="Documents" className="space-y-2">
      <p role="status" className="flex items-center gap-2 text-sm font-medium">
        {index?.is_updating && <Icon name="spinner" className="text-accent" />}
        {index?.is_updating ? `Indexing: ${index.documents} read` : counted(index?.documents ?? 0, "document")}
        {troubled > 0 && <span className="font-normal text-warn">{troubled} cannot be fully searched</span>}
      </p>
      {error && <Note tone="bad">{error.message}</Note>}
      {index?.site && <SiteProgress site={index.site} isStarting={reading.isPending} onRead={() => reading.mutate()} />}
      <Browser
        shelf={shelf}
        problems={index?.problems}
        pageSize={pageSize}
        empty="Drop PDF, Word, Excel, PowerPoint, HTML or text files here."
      />
    </section>
  );
}
