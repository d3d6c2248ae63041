/** A message that has been typed or attached, and not sent yet. */

import { randomId } from "../api/client";
import type { Upload } from "../api/types";
import { keep, keptAt, useKept } from "../ui/useKept";

export interface Draft {
  text: string;
  files: Upload[];
  /** Sending the same draft again, after a lost answer, starts no second run. */
  key: string;
}

export const useDraft = (place: string) => useKept<Draft>(place)[0];

/** A change that returns null removes the draft. */
export function changeDraft(place: string, change: (before: Draft) => Omit<Draft, "key"> | null) {
  const changed = change(keptAt<Draft>(place) ?? { text: "", files: [], key: "" });
  keep(place, changed ? { ...changed, key: randomId(16) } : undefined, { outlastsTab: true });
}
