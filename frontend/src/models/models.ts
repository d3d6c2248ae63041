import type { Config, Connection, Provider, Workflow } from "../api/types";
import { counted } from "../ui/format";

export const needsModel = (workflow: Workflow) => workflow.nodes.some((node) => node.type === "ai_model");

export const isScripted = (workflow: Workflow) =>
  workflow.nodes.some((node) => node.type === "scripted_model" && workflow.edges?.some((e) => e.source === node.id));

/** Settings for a model that needs no further question: its key is in the environment, or stored. */
export function readyModel(providers: Provider[], stored: { name: string; provider: string; base_url?: string }[]) {
  for (const { name, url, environment_key, suggested_model: model } of providers) {
    const credential = stored.find((each) => each.provider === name && (!each.base_url || each.base_url === url))?.name;
    if (model && (environment_key || credential))
      return { provider: name, model, ...(environment_key ? {} : { credential }) };
  }
}

/** Puts a real model in the place of each node of that type. */
export function withModel(workflow: Workflow, config: Config, replacing = "ai_model"): Workflow {
  const nodes = workflow.nodes.map((node) => (node.type === replacing ? { ...node, type: "ai_model", config } : node));
  return { ...workflow, nodes };
}

/** It has no key, URL or list of models here: its package finds those by itself. */
export const LANGCHAIN = "langchain";

export const whatItOffers = (models: string[]) =>
  models.length
    ? `Connected. It offers ${counted(models.length, "model")}.`
    : "Connected. It lists no models, so type the name of one.";

export const connectionOf = (config: Config = {}): Connection => ({
  provider: (config.provider ?? "openai") as Connection["provider"],
  base_url: String(config.base_url ?? ""),
  credential: String(config.credential ?? ""),
  headers: (config.headers ?? {}) as Connection["headers"],
});
