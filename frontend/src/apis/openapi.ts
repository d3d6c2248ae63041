import { queryOptions, useQuery } from "@tanstack/react-query";
import { create } from "zustand";
import { api, data } from "../api/client";
import { queryClient } from "../api/queries";
import type { Config, WorkflowNode } from "../api/types";
import { withConfig, withNode } from "../editor/graph";
import { edit, useEditor } from "../editor/store";
import { asList } from "../settings/schema";
import { toast } from "../ui/Toasts";

const MEGABYTE = 1024 * 1024;
const FILE_BYTES = 10 * MEGABYTE;
/** A workflow is checked and saved after each edit, so of a larger file it keeps only the chosen operations. */
const KEPT_WHOLE = MEGABYTE / 4;

export const isUrl = (spec: string) => /^https?:\/\//.test(spec);
export const isExcerpt = (spec: string) => spec.slice(0, 1000).includes('"version": "excerpt"');
export const specOf = (node: WorkflowNode) => String(node.config?.spec ?? "").trim();
export const chosenOf = (node: WorkflowNode) => asList(node.config?.operations).map(String);

/** A hand-written workflow may give an operation's id, such as `repos/get`, in place of its tool's name. */
export const asToolName = (id: string) => id.replace(/[^\w-]+/g, "_");

/** The file from which operations are being chosen, and the last large one, by its excerpt. */
export const useChoosing = create<{ source?: string; whole?: { excerpt: string; text: string } }>(() => ({}));
export const chooseFrom = (source?: string) => useChoosing.setState({ source });

export async function textOf(file: File): Promise<string | undefined> {
  if (file.size <= FILE_BYTES) return file.text();
  toast(`${file.name} is larger than the limit of ${FILE_BYTES / MEGABYTE} MB for an OpenAPI file.`);
}

export function listingOf(spec: string) {
  return queryOptions({
    queryKey: ["openapi", spec],
    queryFn: () => data(api.POST("/api/v1/openapi-files/operations", { body: { spec } })),
    enabled: !!spec,
    retry: false,
    staleTime: 60_000,
    gcTime: 60_000,
  });
}

export const useListing = (spec: string) => useQuery(listingOf(spec));

export async function saveChoice(id: string, source: string, operations: string[], about: Config) {
  let spec = source;
  if (source.length > KEPT_WHOLE) {
    ({ spec } = await data(api.POST("/api/v1/openapi-files/excerpts", { body: { spec, operations } })));
    useChoosing.setState({ whole: { excerpt: spec, text: source } });
    await queryClient.prefetchQuery(listingOf(spec)); // The settings offer its arguments as soon as they show it.
  }
  const node = useEditor.getState().workflow.nodes.find((each) => each.id === id);
  const config = { ...node?.config, spec, operations, base_url: node?.config?.base_url || about.base_url || undefined };
  const label = node?.label || String(about.title ?? "") || undefined;
  edit((before) => withNode(withConfig(before, id, config), id, { label }));
}
