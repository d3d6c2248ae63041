import { useIsMutating } from "@tanstack/react-query";
import { placeInRun } from "../api/places";
import type { Decision, Run } from "../api/types";
import { IconButton } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Note } from "../ui/Note";
import { useKept } from "../ui/useKept";

export type Verdict = Exclude<Decision["decision"], "answer">;

/** What has been typed into the card of a call or a question. */
export interface CardDraft {
  mode?: Verdict;
  /** A call's edited arguments. */
  typed?: Record<string, string>;
  reason?: string;
  answer?: string;
}

/** By the id of the call or the question. */
export function useCardDrafts(run: Run) {
  const [drafts = {}, setDrafts] = useKept<Record<string, CardDraft>>(placeInRun(run, "cards"), { outlastsTab: true });
  const setDraft = (id: string, draft?: CardDraft) =>
    setDrafts((before) => {
      if (draft) return { ...before, [id]: draft };
      const others = Object.entries(before ?? {}).filter(([other]) => other !== id);
      return others.length ? Object.fromEntries(others) : undefined;
    });
  return [drafts, setDraft] as const;
}

/** The key of the mutation that sends a card. */
export const sendingCardOf = (run: Run) => ["card", run.run_id];

export function Unsent({ noun, text, onDiscard }: { noun: string; text: string; onDiscard: () => void }) {
  return (
    <Note tone="plain">
      <p className="line-clamp-6 whitespace-pre-wrap">
        Your {noun} was not sent: {text}
      </p>
      <div className="mt-1 flex gap-1">
        <CopyButton label={`Copy the ${noun}`} text={() => text} />
        <IconButton icon="trash" label={`Discard the ${noun}`} onClick={onDiscard} />
      </div>
    </Note>
  );
}

function inWords({ mode, typed = {}, reason, answer }: CardDraft) {
  if (mode === "reject") return { noun: "reason", text: reason };
  if (mode !== "edit") return { noun: "answer", text: answer };
  const lines = Object.entries(typed).map(([name, text]) => `${name}: ${text}`);
  return { noun: "edit", text: lines.join("\n") };
}

/** What was typed into cards that have gone, since somebody else decided first or the run ended. */
export function UnsentCards({ run }: { run: Run }) {
  const [drafts, setDraft] = useCardDrafts(run);
  // A card may go before the answer to its own request has come.
  const isSending = useIsMutating({ mutationKey: sendingCardOf(run) }) > 0;
  if (isSending) return null;
  const waiting = [...run.view.approvals, ...run.view.questions].map(({ id }) => id);
  return Object.entries(drafts).map(([id, draft]) => {
    const { noun, text } = inWords(draft);
    return text && !waiting.includes(id) ? (
      <Unsent key={id} noun={noun} text={text} onDiscard={() => setDraft(id)} />
    ) : null;
  });
}
