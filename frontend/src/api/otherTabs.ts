/** Returns a function that runs `catchUp` here, and has this browser's other tabs run theirs. */
export function inEveryTab<T>(name: string, catchUp: () => T): () => T {
  const others = new BroadcastChannel(`deepnode.${name}`);
  others.onmessage = catchUp;
  return () => {
    others.postMessage(null);
    return catchUp();
  };
}
