import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data, rawBody } from "../api/client";
import { refresh } from "../api/queries";
import { saveNow } from "../editor/autosave";
import { paramsOf, type Shelf } from "./files";
import type { Edit } from "./TextEditor";

const FILE = "/api/v1/workflows/{id}/nodes/{node}/file";

/** One folder of a shelf, and the ways to change it. */
export function useShelf(shelf: Shelf, folder: string) {
  const [left, setLeft] = useState(0);
  const changed = () => refresh("kept", shelf);
  const listing = useQuery({
    queryKey: ["kept", shelf, "folder", folder],
    queryFn: async () => {
      await saveNow(); // The server has to know of the node.
      return data(api.GET("/api/v1/workflows/{id}/nodes/{node}/files", { params: paramsOf(shelf, { folder }) }));
    },
  });

  function put(path: string, content: Blob, header: { "if-match"?: string; "if-none-match"?: "*" } = {}) {
    const params = { ...paramsOf(shelf, { path }), header };
    return api.PUT(FILE, { params, ...rawBody(content) });
  }

  /** One file that is refused does not hold up the others. It gives what went wrong. */
  const upload = useMutation({
    mutationFn: async (files: File[]) => {
      const failures: string[] = [];
      for (const [done, file] of files.entries()) {
        setLeft(files.length - done);
        await put(folder + file.name, file).catch((error: Error) => failures.push(`${file.name}: ${error.message}`));
      }
      await changed();
      return failures;
    },
  });
  const remove = useMutation({
    mutationFn: (path: string) => api.DELETE(FILE, { params: paramsOf(shelf, { path }) }),
    onSettled: changed,
  });

  async function save({ path, text, revision }: Edit, overAny: boolean) {
    const condition = revision ? { "if-match": revision } : ({ "if-none-match": "*" } as const);
    await put(path, new Blob([text]), overAny ? {} : condition);
    await changed();
  }
  return { listing, upload, left, remove, save };
}
