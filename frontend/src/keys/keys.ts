import type { StoredKey } from "../api/types";

export const SIGN_IN = "sign_in";

/** These are made up by their user, and shared with the program that signs with them. */
export const isSharedSecret = (provider: string) => ["webhook", "identity"].includes(provider);

export function freeName(stem: string, stored: StoredKey[]): string {
  let name = stem;
  for (let copy = 2; stored.some((key) => key.name === name); copy++) name = `${stem}-${copy}`;
  return name;
}

export const nameFromUrl = (url: string) =>
  URL.parse(url)
    ?.hostname.replace(/[^\w.-]/g, "")
    .slice(0, 36);

export function whereItGoes(url: string, provider: string): string {
  if (isSharedSecret(provider)) return "Sent nowhere, and only compared with what a sender gives";
  return url ? `Sent only to ${url}` : "Given only to the program that a node starts";
}

export function faultInName(name: string, stored: StoredKey[]): string | undefined {
  if (stored.some((key) => key.name === name)) return "Another key has this name. Choose another, or replace that key.";
  const fits = /^([\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,39})?$/u.test(name);
  return fits ? undefined : "A name has up to 40 letters, digits, spaces, “.”, “_” and “-”.";
}
