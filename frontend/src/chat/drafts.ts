/** What has been typed or attached, and not sent yet. It outlasts a change of view, a reload and other tabs. */

import { create } from "zustand";
import { randomId } from "../api/client";
import type { Upload } from "../api/types";

export interface Draft {
  text: string;
  files: Upload[];
  /** Sending the same draft again, after a lost answer, starts no second run. */
  key: string;
}

const useDrafts = create<Record<string, Draft | null>>(() => ({}));
const prefixOf = (workflow: string) => `deepnode.draft.[${JSON.stringify(workflow)},`;

export const placeOf = (workflow: string, ...parts: (string | null)[]) =>
  prefixOf(workflow) + JSON.stringify(parts).slice(1);

function draftAt(place: string): Draft | null {
  const known = useDrafts.getState()[place];
  if (known !== undefined) return known;
  return JSON.parse(sessionStorage.getItem(place) ?? localStorage.getItem(place) ?? "null") as Draft | null;
}

export function useDraft(place: string): Draft | null {
  useDrafts((drafts) => drafts[place]);
  return draftAt(place);
}

/** A change that returns null removes the draft. */
export function changeDraft(place: string, change: (before: Draft) => Omit<Draft, "key"> | null) {
  const changed = change(draftAt(place) ?? { text: "", files: [], key: "" });
  const draft = changed && { ...changed, key: randomId(16) };
  useDrafts.setState({ [place]: draft });
  // The first is this tab's own, and the second is still there once the tab has been closed.
  for (const storage of [sessionStorage, localStorage]) {
    storage.removeItem(place);
    try {
      if (draft) storage.setItem(place, JSON.stringify(draft));
    } catch {
      // Too long for the browser to keep.
    }
  }
}

export function forgetDrafts(workflow: string) {
  const places = [useDrafts.getState(), sessionStorage, localStorage].flatMap((holder) => Object.keys(holder));
  for (const place of places.filter((each) => each.startsWith(prefixOf(workflow)))) changeDraft(place, () => null);
}
