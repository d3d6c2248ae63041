/** Unsent input. It lasts as long as the tab does, through a reload and whatever takes its field off the screen. */

import { useSyncExternalStore } from "react";

export type PlacePart = string | null;

interface Options {
  /** It is then also there in a new tab, though each open tab goes on with what was typed into it. */
  outlastsTab?: boolean;
}

/** What this page has set. Null stands for what it has removed. */
const values = new Map<string, unknown>();
const listeners = new Set<() => void>();

/** The parts go from the widest to the narrowest. */
export const placeOf = (...parts: PlacePart[]) => `deepnode.kept.${JSON.stringify(parts)}`;

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** The tab's own comes first. A frame may have neither. */
function storages(): Storage[] {
  return (["sessionStorage", "localStorage"] as const).flatMap((name) => {
    try {
      return window[name] ?? [];
    } catch {
      return [];
    }
  });
}

export function keptAt<T>(place: string): T | undefined {
  if (values.has(place)) return (values.get(place) ?? undefined) as T | undefined;
  const [stored] = storages().flatMap((storage) => storage.getItem(place) ?? []);
  return stored === undefined ? undefined : (JSON.parse(stored) as T);
}

/** Undefined removes it. */
export function keep(place: string, value: unknown, { outlastsTab }: Options = {}) {
  values.set(place, value ?? null);
  for (const storage of storages()) storage.removeItem(place);
  try {
    const keepers = value === undefined ? [] : storages().filter((each) => outlastsTab || each === sessionStorage);
    for (const storage of keepers) storage.setItem(place, JSON.stringify(value));
  } catch {
    // It is too long for the browser, so it lasts only as long as the page.
  }
  for (const listener of listeners) listener();
}

/** Removes whatever is kept at a place that begins with these parts. */
export function discardKept(...parts: PlacePart[]) {
  const beginning = placeOf(...parts).replace(/]$/, ",");
  const places = [...values.keys(), ...storages().flatMap((storage) => Object.keys(storage))];
  for (const place of places.filter((each) => each.startsWith(beginning))) keep(place, undefined);
}

/** As `useState`, for what JSON can hold. It is never for a secret. */
export function useKept<T>(place: string, options?: Options) {
  type Kept = T | undefined;
  useSyncExternalStore(subscribe, () => values.get(place));
  const change = (next: Kept | ((before: Kept) => Kept)) =>
    keep(place, next instanceof Function ? next(keptAt<T>(place)) : next, options);
  return [keptAt<T>(place), change] as const;
}
