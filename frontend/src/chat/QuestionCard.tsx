import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import type { Decision, Question, Run } from "../api/types";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Markdown } from "../ui/Markdown";
import { Note } from "../ui/Note";
import { useSettledCards } from "../ui/useSettledCards";
import { Signature } from "./ApprovalCard";
import { sendingCardOf, useCardDrafts } from "./Unsent";

interface Props {
  run: Run;
  question: Question;
  asker: string;
}

export function QuestionCard({ run, question, asker }: Props) {
  const [drafts, setDraft] = useCardDrafts(run);
  const typed = drafts[question.id]?.answer ?? "";
  const answer = useMutation({
    mutationKey: sendingCardOf(run),
    meta: { showsOwnError: true },
    mutationFn: (text: string) =>
      api.POST("/api/v1/runs/{id}/answers", {
        params: { path: { id: run.run_id } },
        body: { question_id: question.id, text },
      }),
    onSuccess: () => setDraft(question.id),
    onSettled: () => refresh("runs"),
  });
  const isSettled = useSettledCards();
  const isSent = answer.isPending || answer.isSuccess;
  return (
    <form
      aria-label={`Question from ${asker}`}
      className="space-y-3 rounded-xl border border-amber/60 p-3 shadow-sm"
      onSubmit={(event) => {
        event.preventDefault();
        answer.mutate(typed);
      }}
    >
      <p className="flex items-center gap-2 text-sm">
        <Icon name="question" className="text-warn" />
        <span className="wrap-anywhere">
          <b className="font-semibold">{asker}</b> asks
        </span>
      </p>
      <Markdown text={question.question} />
      <div className="flex flex-wrap gap-2 empty:hidden">
        {question.options.map((option) => (
          <Button
            key={option}
            className="h-auto min-h-8 max-w-full py-1 text-left wrap-anywhere whitespace-normal!"
            disabled={isSent || !isSettled}
            onClick={() => answer.mutate(option)}
          >
            {option}
          </Button>
        ))}
      </div>
      <div className="flex gap-2">
        <input
          className="input"
          aria-label="Your answer"
          placeholder={question.options.length ? "Or type another answer" : "Your answer"}
          value={typed}
          onChange={({ target }) => setDraft(question.id, { answer: target.value })}
        />
        <Button type="submit" look="primary" busy={isSent} disabled={!typed.trim()}>
          Answer
        </Button>
      </div>
      {answer.error && <Note tone="bad">{answer.error.message}</Note>}
    </form>
  );
}

export function AnsweredCard({ question, decision }: { question: Question; decision: Decision }) {
  return (
    <div role="group" aria-label="Answered question" className="space-y-1.5 rounded-xl border bg-panel p-3 text-sm">
      <div className="flex gap-2 text-muted *:min-w-0">
        <Icon name="question" className="mt-[3px]" />
        <Markdown text={question.question} />
      </div>
      <p className="font-medium wrap-anywhere whitespace-pre-wrap">{decision.text?.slice(0, 4000)}</p>
      <Signature decision={decision} />
    </div>
  );
}
