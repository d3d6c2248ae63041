import type { StoredKey } from "../api/types";

export const SIGN_IN = "sign_in";

export function freeName(stem: string, stored: StoredKey[]): string {
  let name = stem;
  for (let copy = 2; stored.some((key) => key.name === name); copy++) name = `${stem}-${copy}`;
  return name;
}

export const nameFromUrl = (url: string) =>
  URL.parse(url)
    ?.hostname.replace(/[^\w.-]/g, "")
    .slice(0, 36);

export const whereItGoes = (url: string) =>
  url ? `Sent only to ${url}` : "Given only to the program that a node starts";
