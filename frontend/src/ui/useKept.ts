/** Unsent input. It lasts as long as the tab does, through a reload and whatever takes its field off the screen. */

import { useSyncExternalStore } from "react";

const values = new Map<string, unknown>();
const listeners = new Set<() => void>();
const keyOf = (place: string) => `deepnode.kept.${place}`;

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

function stored(place: string): unknown {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(place)) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

function keptAt(place: string): unknown {
  if (!values.has(place)) values.set(place, stored(place));
  return values.get(place);
}

function keep(place: string, value: unknown) {
  values.set(place, value);
  for (const listener of listeners) listener();
  try {
    sessionStorage.removeItem(keyOf(place));
    if (value !== undefined) sessionStorage.setItem(keyOf(place), JSON.stringify(value));
  } catch {
    // It is too long, or this is a frame that may store nothing.
  }
}

export const discardKept = (place: string) => keep(place, undefined);

/** As `useState`, for what JSON can hold. It is never for a secret. */
export function useKept<T>(place: string) {
  type Kept = T | undefined;
  const value = useSyncExternalStore(subscribe, () => keptAt(place) as Kept);
  const change = (next: Kept | ((before: Kept) => Kept)) =>
    keep(place, next instanceof Function ? next(keptAt(place) as Kept) : next);
  return [value, change] as const;
}
