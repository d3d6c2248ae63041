import { createParser } from "eventsource-parser";
import { useEffect, useRef, useState } from "react";
import { api, ApiError } from "./client";
import { refresh } from "./queries";
import type { RunEvent, Status } from "./types";

const RECONNECT_MS = 1000;
const GLANCE_MS = 400;

async function* readEvents(id: string, after: number, signal: AbortSignal) {
  const params = { path: { id }, header: { "last-event-id": String(after) } };
  const { response } = await api.GET("/api/v1/runs/{id}/events", { params, parseAs: "stream", signal });
  const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  const batch: { number: number; event: RunEvent }[] = [];
  const parser = createParser({
    onEvent: (read) => batch.push({ number: Number(read.id), event: JSON.parse(read.data) as RunEvent }),
  });
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    parser.feed(chunk.value);
    yield batch.splice(0);
  }
}

/**
 * A run's events so far, kept up to date. After a break, the stream goes on from the last one seen.
 *
 * With `glances`, it only looks now and then, so that several runs do not take all of a browser's connections.
 */
export function useRunEvents(id: string, status: Status, changedAt: number, glances = false): RunEvent[] {
  const [events, setEvents] = useState<RunEvent[]>([]);
  const seen = useRef(0);

  useEffect(() => {
    // A browser opens few connections to one server, so a queued run does not take one.
    if (status === "queued") return;
    const abort = new AbortController();
    async function follow() {
      while (!abort.signal.aborted) {
        try {
          const limits = glances && status === "running" ? [AbortSignal.timeout(GLANCE_MS)] : [];
          for await (const batch of readEvents(id, seen.current, AbortSignal.any([abort.signal, ...limits]))) {
            const fresh = batch.filter(({ number }) => number > seen.current);
            seen.current = fresh.at(-1)?.number ?? seen.current;
            setEvents((earlier) => [...earlier, ...fresh.map(({ event }) => event)]);
          }
          if (status !== "running") return;
          await refresh("runs");
        } catch (error) {
          if (error instanceof ApiError && error.status >= 400 && error.status < 500) return;
        }
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
    void follow();
    return () => abort.abort();
  }, [id, status, changedAt, glances]);

  return events;
}
