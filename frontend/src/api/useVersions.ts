import { createParser } from "eventsource-parser";
import { useEffect, useRef, useSyncExternalStore } from "react";

type Open = (signal: AbortSignal) => Promise<Response>;
/** With no version, it is not known whether anything has changed. */
type Tell = (version?: string) => unknown;

/** The server sends something every 25 seconds, so a longer silence is a connection that was lost unnoticed. */
const SILENCE_MS = 60_000;
const LONGEST_PAUSE_SECONDS = 15;

function onVisibilityChange(notify: () => void) {
  document.addEventListener("visibilitychange", notify);
  return () => document.removeEventListener("visibilitychange", notify);
}

export const useIsVisible = () => useSyncExternalStore(onVisibilityChange, () => !document.hidden);

async function readVersions(open: Open, tell: Tell, signal: AbortSignal) {
  const silence = new AbortController();
  const giveUpLater = () => setTimeout(() => silence.abort(), SILENCE_MS);
  let timer = giveUpLater();
  try {
    const { body } = await open(AbortSignal.any([signal, silence.signal]));
    const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
    const parser = createParser({ onEvent: ({ data }) => tell(data) });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(timer);
      timer = giveUpLater();
      parser.feed(chunk.value);
    }
  } finally {
    clearTimeout(timer);
  }
}

/** A stream soon ends if the server is down or has no connection to spare. Then the pauses grow. */
async function keepReading(open: Open, tell: Tell, isUrgent: () => boolean, signal: AbortSignal) {
  for (let pause = 1; !signal.aborted; pause = Math.min(pause + 1, LONGEST_PAUSE_SECONDS)) {
    const began = Date.now();
    await readVersions(open, tell, signal).catch(() => signal.aborted || tell());
    if (Date.now() - began > LONGEST_PAUSE_SECONDS * 1000) pause = 1;
    for (let waited = 0; waited < (isUrgent() ? 1 : pause) && !signal.aborted; waited++) {
      // By chance, so that not all tabs come back to a restarted server at once.
      await new Promise((resolve) => setTimeout(resolve, 500 + Math.random() * 1000));
    }
  }
}

/**
 * Calls `tell` at first, whenever the tab is shown again, and with each version that the server's stream names.
 *
 * A browser opens only six connections to a host. So a hidden tab holds none, and of the visible ones with this
 * `name`, one listens for all.
 */
export function useVersions(name: string, open: Open, tell: Tell, isUrgent = false) {
  const isVisible = useIsVisible();
  const urgency = useRef(isUrgent);
  useEffect(() => void (urgency.current = isUrgent), [isUrgent]);

  useEffect(() => {
    if (!isVisible) return;
    const abort = new AbortController();
    const others = new BroadcastChannel(name);
    others.onmessage = ({ data }: MessageEvent<string | undefined>) => tell(data ?? undefined);
    function tellAll(version?: string) {
      if (abort.signal.aborted) return;
      others.postMessage(version);
      tell(version);
    }
    const listen = () => keepReading(open, tellAll, () => urgency.current, abort.signal);
    tell();
    // Plain HTTP and some frames have no locks.
    if ("locks" in navigator) navigator.locks.request(name, { signal: abort.signal }, listen).catch(listen);
    else void listen();
    return () => {
      abort.abort();
      others.close();
    };
  }, [name, open, tell, isVisible]);
}
