import { useLayoutEffect, useSyncExternalStore } from "react";

/** Longer than it takes to press again, in the belief that the first press was missed. */
const SETTLING_MS = 1200;

const listeners = new Set<() => void>();
let settling: ReturnType<typeof setTimeout> | undefined;

function setSettling(timer: typeof settling) {
  clearTimeout(settling);
  settling = timer;
  for (const listener of listeners) listener();
}

function unsettle() {
  setSettling(setTimeout(() => setSettling(undefined), SETTLING_MS));
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/**
 * For a card that one press decides. It is false for a moment after any such card has come or gone, since that moves
 * the others, and a press that was meant for one would decide another.
 */
export function useSettledCards(): boolean {
  useLayoutEffect(() => {
    unsettle();
    return unsettle;
  }, []);
  return useSyncExternalStore(subscribe, () => settling === undefined);
}
