import { unpublished } from "../publish/public";
import { api, data, randomId, rawBody } from "./client";
import type { components } from "./generated";
import { refresh } from "./queries";
import type { Workflow } from "./types";

export type DraftState = components["schemas"]["DraftState"];

const LARGEST_FILE = 5 * 1024 * 1024;

export const ifMatch = (revision: string) => ({ "if-match": `"${revision}"` });

/** The live version, if no draft differs from it. */
export async function loadDraft(id: string) {
  const params = { path: { id } };
  const [file, state] = await Promise.all([
    api.GET("/api/v1/workflows/{id}/draft", { params }),
    data(api.GET("/api/v1/workflows/{id}/releases", { params })),
  ]);
  const revision = (file.response.headers.get("ETag") ?? "").replace(/^W\/|"/g, "");
  return { workflow: file.data as Workflow, revision, state };
}

/** Saves only over that revision. */
export async function saveDraft(workflow: Workflow, revision: string): Promise<DraftState> {
  const params = { path: { id: workflow.id }, header: ifMatch(revision) };
  const state = await data(api.PUT("/api/v1/workflows/{id}/draft", { params, body: workflow }));
  void refresh("workflows");
  return state;
}

/** Only if its id is free. Returns its revision. */
export async function saveNew(workflow: Workflow): Promise<string> {
  const params = { path: { id: workflow.id }, header: { "if-none-match": "*" } };
  const saved = await data(api.PUT("/api/v1/workflows/{id}", { params, body: workflow }));
  void refresh("workflows");
  return saved.revision;
}

/** Only its owner lets anyone in. */
export const closed = (from: Workflow): Workflow => ({ ...unpublished(from), active: undefined, paused: undefined });

/** Under a new id, so that it shares no conversations with the original. */
function asNew(from: Workflow): Workflow {
  const stem = (from.name || from.id).toLowerCase().replace(/[^a-z0-9]+/g, "_");
  const id = `${stem.slice(0, 40).replace(/^_|_$/g, "") || "workflow"}_${randomId(4)}`;
  return { ...closed(from), id };
}

/** The ZIP files that workflows were read from. Their documents can be uploaded only once the workflow exists. */
const archives = new WeakMap<Workflow, File>();
export const hasDocuments = (imported: Workflow) => archives.has(imported);

export async function createWorkflow(from: Workflow): Promise<string> {
  const workflow = asNew(from);
  await saveNew(workflow);
  const archive = archives.get(from);
  if (archive) {
    const request = { params: { path: { id: workflow.id } }, ...rawBody(archive) };
    await api.POST("/api/v1/workflows/{id}/documents", request).catch((error: Error) => {
      throw new Error(`The workflow was imported, but not all of its documents. ${error.message}`, { cause: error });
    });
  }
  return workflow.id;
}

/** With the documents that were uploaded to the original. */
export async function copyWorkflow(original: Workflow, name: string): Promise<string> {
  const body = asNew({ ...original, name });
  await api.POST("/api/v1/workflows/{id}/copies", { params: { path: { id: original.id } }, body });
  void refresh("workflows");
  return body.id;
}

/** An earlier version or an imported file, with the draft's pasted keys and its settings that act at once. */
export const fittedTo = (id: string, body: Workflow) =>
  data(api.POST("/api/v1/workflows/{id}/draft/replacements", { params: { path: { id } }, body }));

export async function readWorkflowFile(file: File): Promise<Workflow> {
  try {
    if (/\.zip$/i.test(file.name)) {
      const workflow = await data(api.POST("/api/v1/workflow-archives", rawBody(file)));
      archives.set(workflow, file);
      return workflow;
    }
    if (file.size > LARGEST_FILE) throw new Error("It is larger than the limit of 5 MB.");
    const type = /\.json$/i.test(file.name) ? "application/json" : "application/yaml";
    return await data(api.POST("/api/v1/workflow-imports", rawBody(file, type)));
  } catch (error) {
    throw new Error(`${file.name} was not imported. ${(error as Error).message}`, { cause: error });
  }
}

/** What the server makes of an MCP client's list of servers. Its description says what was left out. */
export const isListOfServers = (imported: Workflow) => imported.id === "mcp_servers";
