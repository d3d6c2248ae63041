/** A file on the server, whether a run has it or a node keeps it. */

import { api, data } from "../api/client";
import type { FileText } from "../api/types";
import { saveFile } from "../ui/files";

export interface RemoteFile {
  key: unknown[];
  path: string;
  load: () => Promise<Blob>;
  text: (line: number) => Promise<FileText>;
}

/** A knowledge node, or an agent as one conversation sees it. */
export interface Shelf {
  workflow: string;
  node: string;
  user?: string;
  chat?: string | null;
}

// SVG is left out: it can hold scripts, so it is shown as the text that it is.
export const isImage = (path: string) => /\.(png|jpe?g|gif|webp)$/i.test(path);
export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const download = async (file: RemoteFile) => saveFile(nameOf(file.path), await file.load());

/** An empty file has no body. */
const blob = async (call: Promise<{ data?: Blob }>) => (await call).data ?? new Blob();

export function fileOfRun(id: string, path: string, node?: string): RemoteFile {
  const at = <T>(more: T) => ({ path: { id }, query: { node, path, ...more } });
  return {
    key: ["run-file", id, node, path],
    path,
    load: () => blob(api.GET("/api/v1/runs/{id}/files", { params: at({}), parseAs: "blob" })),
    text: (line) => data(api.GET("/api/v1/runs/{id}/file-text", { params: at({ line }) })),
  };
}

export const paramsOf = <T>({ workflow, node, user, chat }: Shelf, query: T) => ({
  path: { id: workflow, node },
  query: { user, chat, ...query },
});

export function fileOn(shelf: Shelf, path: string): RemoteFile {
  const params = paramsOf(shelf, { path });
  return {
    key: ["kept", shelf, "file", path],
    path,
    load: () => blob(api.GET("/api/v1/workflows/{id}/nodes/{node}/file", { params, parseAs: "blob" })),
    text: (line) =>
      data(api.GET("/api/v1/workflows/{id}/nodes/{node}/file-text", { params: paramsOf(shelf, { path, line }) })),
  };
}
