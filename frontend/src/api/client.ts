import createClient from "openapi-fetch";
import type { paths } from "./generated";
import { signOut, useToken } from "./token";
import type { Problem } from "./types";

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly problems: Problem[] = [],
  ) {
    super(message);
  }
}

/** Every failure becomes an ApiError with the server's own explanation. */
async function send(request: Request): Promise<Response> {
  const { token } = useToken.getState();
  request.headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(request).catch((error: unknown) => {
    throw request.signal.aborted ? error : new ApiError("The server cannot be reached. Is deepnode still running?");
  });
  if (response.ok) return response;
  if (response.status === 401 && token && token === useToken.getState().token) signOut({ wasRefused: true });
  const body = (await response.json().catch(() => ({}))) as { detail?: string; problems?: Problem[] };
  throw new ApiError(body.detail ?? `The server answered ${response.status}.`, response.status, body.problems);
}

export const api = createClient<paths>({ fetch: send });

export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** For a route that takes a file's bytes as its body. */
export function rawBody(file: Blob, type = "application/octet-stream") {
  return { body: file as never, bodySerializer: () => file, headers: { "Content-Type": type } };
}

export function randomId(length: number): string {
  const letters = "abcdefghjkmnpqrstuvwxyz23456789";
  return Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => letters[byte % letters.length]).join("");
}
