import { EventSourceParserStream } from "eventsource-parser/stream";
import { useCallback, useEffect, useRef, useState } from "react";
import { ask, type Conversation, type Turn } from "./server";

/** It goes on asking, since a reply can come long after its message. */
export function useConversation() {
  const [conversation, setConversation] = useState<Conversation>();
  const [trouble, setTrouble] = useState("");
  const latest = useRef({ version: "", asked: 0, shown: 0 });
  const refresh = useCallback(async () => {
    const number = ++latest.current.asked;
    try {
      const read = (await (await ask(`conversation?seen=${latest.current.version}`)).json()) as Conversation;
      if (read.turns && number > latest.current.shown) {
        Object.assign(latest.current, { version: read.version, shown: number });
        setConversation(read);
      }
      setTrouble("");
    } catch (error) {
      setTrouble((error as Error).message);
    }
    return latest.current.version;
  }, []);
  const isBusy = conversation?.turns?.some(({ status }) => status === "queued" || status === "running");
  const isHeld = conversation?.turns?.some(({ status }) => status === "waiting");
  useEffect(() => {
    const look = () => document.hidden || void refresh();
    const [first, timer] = [setTimeout(refresh), setInterval(look, isBusy && !isHeld ? 1000 : 3000)];
    return () => [first, timer].forEach(clearInterval);
  }, [refresh, isBusy, isHeld]);
  return { conversation, trouble, refresh };
}

/** A running turn's answer, as far as it is written. */
export function useLiveText({ run_id: id, status }: Turn, onEnd: () => void): string {
  const [text, setText] = useState("");
  useEffect(() => {
    if (status !== "running") return;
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
  }, [id, status, onEnd]);
  return status === "running" ? text : "";
}
