import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { queryClient } from "../api/queries";
import { isSame } from "../editor/merge";
import type { Case, CaseFile } from "./cases";

export class ChangedElsewhere extends Error {
  constructor(
    what: "changed" | "deleted",
    readonly remedy: string,
  ) {
    super(`This test was ${what} elsewhere while you edited it.`);
  }
}

const revisionOf = (response: Response) => response.headers.get("ETag") ?? "";

async function load(id: string) {
  const { data, response } = await api.GET("/api/v1/workflows/{id}/cases", { params: { path: { id } } });
  return { file: data as CaseFile, revision: revisionOf(response) };
}

export const useCases = (workflow: string) =>
  useQuery({ queryKey: ["cases", workflow], queryFn: () => load(workflow) });

/** Makes the change to the cases as they are now, so that another tab's changes to them stay. */
export async function changeCases(id: string, change: (file: CaseFile) => CaseFile): Promise<CaseFile> {
  const { file, revision } = await load(id);
  queryClient.setQueryData(["cases", id], { file, revision });
  const params = { path: { id }, header: { "if-match": revision } };
  const saving = await api.PUT("/api/v1/workflows/{id}/cases", { params, body: change(file) });
  const saved = saving.data as CaseFile;
  queryClient.setQueryData(["cases", id], { file: saved, revision: revisionOf(saving.response) });
  return saved;
}

/** Saves a case only over the form in which it was opened, unless `overAny` is set. Returns its id. */
export async function saveCase(workflow: string, edited: Case, opened: Case, overAny: boolean) {
  const saved = await changeCases(workflow, (file) => {
    const now = file.cases.find((each) => each.id === opened.id);
    if (!now) {
      // What a forgotten user said must not come back.
      if (opened.made_from) throw new Error("This test was deleted elsewhere, or its user was forgotten.");
      if (opened.id && !overAny) throw new ChangedElsewhere("deleted", "Save it again");
      return { ...file, cases: [...file.cases, edited] };
    }
    if (!overAny && !isSame(now, opened)) throw new ChangedElsewhere("changed", "Replace it with mine");
    return { ...file, cases: file.cases.map((each) => (each === now ? edited : each)) };
  });
  return (saved.cases.find((each) => each.id === opened.id) ?? saved.cases.at(-1))?.id;
}

export const deleteCase = (workflow: string, id: string | undefined) =>
  changeCases(workflow, (file) => ({ ...file, cases: file.cases.filter((each) => each.id !== id) }));

export const makeCase = (id: string) => data(api.POST("/api/v1/runs/{id}/case", { params: { path: { id } } }));
