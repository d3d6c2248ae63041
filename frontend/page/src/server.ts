import type { components } from "../../src/api/generated";

export interface Said {
  text: string;
  attachments: string[];
}

type View = components["schemas"]["View"];

export interface Turn extends View, Said {
  mark: string;
  came_at: number | null;
  meanwhile: (Said & { question: string })[];
}

/** Does what the visitor asked for, and shows the server's sentence if it is refused. */
export type Act = (action: () => Promise<unknown>) => void;

export interface Conversation {
  name: string;
  description: string;
  version: string;
  marks: string[];
  turns: Turn[];
}

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(20)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Whoever has it has the conversation. Where a frame may store nothing, it lasts until a reload. */
function visitorSecret(): string {
  const [key, fresh] = [`deepnode.visitor.${location.pathname}`, randomId()];
  try {
    localStorage.setItem(key, localStorage.getItem(key) ?? fresh);
    return localStorage.getItem(key) ?? fresh;
  } catch {
    return fresh;
  }
}

export const VISITOR = visitorSecret();

interface Options extends RequestInit {
  json?: object;
}

export async function ask(path: string, { json, headers, ...options }: Options = {}): Promise<Response> {
  const response = await fetch(`${location.pathname}/${path}`, {
    ...(json && { method: "POST", body: JSON.stringify(json) }),
    ...options,
    headers: { "x-visitor": VISITOR, "content-type": "application/json", ...headers },
  }).catch(() => {
    throw new Error("There is no connection. Please try again.");
  });
  if (response.ok) return response;
  const { detail } = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new Error(detail ?? "Something went wrong. Please try again.");
}

export const inBase64 = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    reader.readAsDataURL(file);
  });

export const fileOf = async (runId: string, path: string) =>
  (await ask(`runs/${runId}/files?${new URLSearchParams({ path })}`)).blob();

export const stop = ({ run_id }: Turn) => ask(`runs/${run_id}/stop`, { method: "POST" });
export const retry = ({ run_id }: Turn) => ask(`runs/${run_id}/retry`, { method: "POST" });
