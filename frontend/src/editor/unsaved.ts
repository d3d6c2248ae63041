/** Changes that the server lacks when the page is left. They wait in the tab, for its next page. */

import type { Workflow } from "../api/types";

export interface Unsaved {
  /** That of `saved`, the last workflow that the server was known to have. */
  revision: string;
  saved?: Workflow;
  latest?: Workflow;
  unconfirmed?: Workflow;
}

const keyOf = (id: string) => `deepnode.unsaved.${id}`;

export function keepUnsaved(id: string, unsaved: Unsaved | undefined) {
  sessionStorage.removeItem(keyOf(id));
  try {
    if (unsaved) sessionStorage.setItem(keyOf(id), JSON.stringify(unsaved));
  } catch {
    // It is too long. The browser has asked before leaving.
  }
}

export function takeUnsaved(id: string): Unsaved | null {
  const kept = sessionStorage.getItem(keyOf(id));
  sessionStorage.removeItem(keyOf(id));
  return JSON.parse(kept ?? "null") as Unsaved | null;
}
