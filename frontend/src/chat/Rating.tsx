import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { placeInRun } from "../api/places";
import { refresh } from "../api/queries";
import type { NewFeedback, Run, RunSummary } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { useKept } from "../ui/useKept";

export const RATINGS = {
  up: { icon: "good", button: "Good answer", given: "Rated as good", look: "text-good" },
  down: { icon: "bad", button: "Bad answer", given: "Rated as bad", look: "text-bad" },
} as const;

export type Rating = keyof typeof RATINGS;

function useRate({ run_id: id }: Run) {
  return useMutation({
    mutationFn: (body: NewFeedback) => api.POST("/api/v1/runs/{id}/feedback", { params: { path: { id } }, body }),
    onSettled: () => refresh("runs"),
  });
}

/** For the run's own reader. Pressing the chosen one again takes the rating back. */
export function RatingButtons({ run }: { run: Run }) {
  const rate = useRate(run);
  return (["up", "down"] as const).map((rating) => (
    <IconButton
      key={rating}
      icon={RATINGS[rating].icon}
      label={RATINGS[rating].button}
      aria-pressed={run.rating === rating}
      className="aria-pressed:text-accent!"
      disabled={rate.isPending}
      onClick={() => rate.mutate({ rating: run.rating === rating ? null : rating })}
    />
  ));
}

/** Asks the run's own reader why an answer was bad, until they have said so. */
export function RatingComment({ run }: { run: Run }) {
  const [comment = "", setComment] = useKept<string>(placeInRun(run, "comment"));
  const rate = useRate(run);
  if (run.rating_comment) return <GivenRating run={run} />;
  if (run.rating !== "down") return null;
  return (
    <form
      className="flex gap-2"
      onSubmit={(event) => {
        event.preventDefault();
        rate.mutate({ rating: "down", comment }, { onSuccess: () => setComment(undefined) });
      }}
    >
      <input
        className="input"
        aria-label="Comment"
        placeholder="What was wrong? (optional)"
        maxLength={2000}
        value={comment}
        onChange={({ target }) => setComment(target.value)}
      />
      <Button type="submit" busy={rate.isPending} disabled={!comment.trim()}>
        Add
      </Button>
    </form>
  );
}

export function GivenRating({ run: { rating, rating_comment: comment } }: { run: Run }) {
  if (!rating) return null;
  const { icon, given, look } = RATINGS[rating];
  return (
    <p className="flex gap-2 text-xs">
      <Icon name={icon} className={`mt-0.5 ${look}`} />
      <span className="min-w-0 wrap-anywhere whitespace-pre-wrap">
        <b className={`font-medium ${look}`}>{given}</b>
        {comment && `: “${comment}”`}
      </span>
    </p>
  );
}

export const RatingMark = ({ run: { rating } }: { run: RunSummary }) =>
  rating && (
    <span role="img" aria-label={RATINGS[rating].given} title={RATINGS[rating].given} className={RATINGS[rating].look}>
      <Icon name={RATINGS[rating].icon} />
    </span>
  );
