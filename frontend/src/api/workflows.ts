import { noMorePublicThan } from "../publish/public";
import { api, data, randomId, rawBody } from "./client";
import { refresh } from "./queries";
import type { Workflow } from "./types";

const LARGEST_FILE = 5 * 1024 * 1024;

export async function loadWorkflow(id: string) {
  const { data, response } = await api.GET("/api/v1/workflows/{id}", { params: { path: { id } } });
  return { workflow: data as Workflow, revision: (response.headers.get("ETag") ?? "").replace(/^W\/|"/g, "") };
}

/** Saves only over that revision, or without one, only as a new workflow. */
export async function saveWorkflow(workflow: Workflow, revision?: string): Promise<string> {
  const header = revision ? { "if-match": `"${revision}"` } : { "if-none-match": "*" };
  const params = { path: { id: workflow.id }, header };
  const saved = await data(api.PUT("/api/v1/workflows/{id}", { params, body: workflow }));
  void refresh("workflows");
  return saved.revision;
}

/** Under a new id, so that it shares no conversations with the original. */
export async function createWorkflow(from: Workflow): Promise<string> {
  const stem = (from.name || from.id).toLowerCase().replace(/[^a-z0-9]+/g, "_");
  const id = `${stem.slice(0, 40).replace(/^_|_$/g, "") || "workflow"}_${randomId(4)}`;
  await saveWorkflow({ ...noMorePublicThan(from), id });
  return id;
}

export async function readWorkflowFile(file: File): Promise<Workflow> {
  try {
    if (file.size > LARGEST_FILE) throw new Error("It is larger than the limit of 5 MB.");
    const type = /\.json$/i.test(file.name) ? "application/json" : "application/yaml";
    const workflow = await data(api.POST("/api/v1/workflow-imports", rawBody(file, type)));
    // Only its new owner starts a bot.
    return workflow.active ? { ...workflow, active: false } : workflow;
  } catch (error) {
    throw new Error(`${file.name} was not imported. ${(error as Error).message}`, { cause: error });
  }
}

/** What the server makes of an MCP client's list of servers. Its description says what was left out. */
export const isListOfServers = (imported: Workflow) => imported.id === "mcp_servers";
