import type { components } from "../../src/api/generated";
import { ownZone } from "../../src/ui/ownZone";
import { LANGUAGE, say } from "./look";
import { renewToken, visitorHeaders } from "./visitor";

export interface Said {
  text: string;
  attachments: string[];
}

type View = components["schemas"]["View"];

export interface Turn extends View, Said {
  mark: string;
  came_at: number | null;
  ended_at: number | null;
  meanwhile: (Said & { question: string })[];
}

/** Does what the visitor asked for, and shows the server's sentence if it is refused, or if the action returns one. */
export type Act = (action: () => Promise<unknown>) => void;

export interface Conversation {
  version: string;
  marks: string[];
  turns: Turn[];
  can_ask_for_person: boolean;
  recalls: boolean;
  is_with_person: boolean;
  has_person_replied: boolean;
}

/** The visitor has to sign in, so asking again is of no use. */
export class SignInError extends Error {}

interface Options extends RequestInit {
  json?: object;
}

const send = (path: string, { json, headers, ...options }: Options, visitor: Record<string, string>) =>
  fetch(`${location.pathname}/${path}`, {
    ...(json && { method: "POST", body: JSON.stringify(json) }),
    ...options,
    headers: { ...visitor, "accept-language": LANGUAGE, "content-type": "application/json", ...headers },
  }).catch(() => {
    throw new Error(say("no_connection"));
  });

export async function ask(path: string, options: Options = {}): Promise<Response> {
  const visitor = visitorHeaders();
  let response = await send(path, options, visitor);
  if (response.status === 401 && (await renewToken(visitor))) response = await send(path, options, visitorHeaders());
  if (response.ok) return response;
  const { detail } = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new (response.status === 401 ? SignInError : Error)(detail ?? say("went_wrong"));
}

export const inBase64 = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(say("unreadable_file", { name: file.name })));
    reader.readAsDataURL(file);
  });

export const fileOf = async (runId: string, path: string) =>
  (await ask(`runs/${runId}/files?${new URLSearchParams({ path })}`)).blob();

/** Returns the server's own reply, which only a command has. */
export async function sendMessage(message: object, key: string): Promise<string | undefined> {
  const json = { ...message, timezone: ownZone() };
  const response = await ask("messages", { json, headers: { "idempotency-key": key } });
  return ((await response.json()) as { said?: string }).said;
}
export const stop = ({ run_id }: Turn) => ask(`runs/${run_id}/stop`, { method: "POST" });
export const retry = ({ run_id }: Turn) => ask(`runs/${run_id}/retry`, { method: "POST" });
