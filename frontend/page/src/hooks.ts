import { EventSourceParserStream } from "eventsource-parser/stream";
import { useCallback, useEffect, useRef, useState } from "react";
import { useIsVisible, useVersions } from "../../src/api/useVersions";
import { ask, SignInError, type Conversation, type Turn } from "./server";
import { visitorName } from "./visitor";

const LONGEST_RETRY_MS = 15_000;

const openChanges = (signal: AbortSignal) => ask("changes", { signal });

/** The server leaves out the turns whose marks it is sent. */
async function readSince(known?: Conversation): Promise<Conversation> {
  const news = (await (await ask(`conversation?seen=${known?.marks.join(".") ?? ""}`)).json()) as Conversation;
  const byMark = new Map([...(known?.turns ?? []), ...news.turns].map((turn) => [turn.mark, turn]));
  return { ...news, turns: news.marks.flatMap((mark) => byMark.get(mark) ?? []) };
}

/** It goes on listening, since a reply can come long after its message. */
export function useConversation() {
  const [conversation, setConversation] = useState<Conversation>();
  const [trouble, setTrouble] = useState({ sentence: "", count: 0 });
  const known = useRef<Conversation>(undefined);
  const reading = useRef(Promise.resolve(""));

  /** One read at a time, each building on the last. None is needed for a version that it has by then. */
  const catchUp = useCallback((version?: string) => {
    async function read() {
      try {
        if (version === undefined || version !== known.current?.version) {
          setConversation((known.current = await readSince(known.current)));
        }
        setTrouble({ sentence: "", count: 0 });
      } catch (error) {
        const mayPass = !(error instanceof SignInError);
        setTrouble(({ count }) => ({ sentence: (error as Error).message, count: mayPass ? count + 1 : 0 }));
      }
      return known.current?.version ?? "";
    }
    return (reading.current = reading.current.then(read));
  }, []);
  const refresh = useCallback(() => catchUp(), [catchUp]);

  const statuses = conversation?.turns.map(({ status }) => status) ?? [];
  const isBusy = statuses.includes("running") || (statuses.includes("queued") && !statuses.includes("waiting"));
  useVersions(visitorName(), openChanges, catchUp, isBusy);

  // A change is told only once, so a read that has failed has to be made again.
  const isVisible = useIsVisible();
  useEffect(() => {
    if (!trouble.count || !isVisible) return;
    const timer = setTimeout(refresh, Math.min(trouble.count * 1000, LONGEST_RETRY_MS));
    return () => clearTimeout(timer);
  }, [trouble.count, isVisible, refresh]);
  return { conversation, trouble: trouble.sentence, refresh };
}

/** A running turn's answer, as far as it is written. */
export function useLiveText({ run_id: id, status }: Turn, onEnd: () => void): string {
  const [text, setText] = useState("");
  const isVisible = useIsVisible();
  useEffect(() => {
    if (status !== "running" || !isVisible) return;
    const abort = new AbortController();
    async function follow() {
      const { body } = await ask(`runs/${id}/text`, { signal: abort.signal });
      const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
      let written = "";
      for (let event = await events?.read(); event?.value; event = await events?.read()) {
        setText((written += JSON.parse(event.value.data) as string));
      }
      onEnd();
    }
    follow().catch(() => undefined); // The whole answer still comes with the conversation.
    return () => abort.abort();
  }, [id, status, isVisible, onEnd]);
  return status === "running" ? text : "";
}
