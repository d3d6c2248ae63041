import { useState } from "react";
import { placeOf, useKept } from "../../src/ui/useKept";
import { say } from "./look";
import { ask, type Act, type Turn } from "./server";
import { visitorName } from "./visitor";

const MOST_CHARACTERS = 2000;

type Thumb = "up" | "down";

/** A second press takes a rating back. A comment is asked for only just after a rating. */
export function Rating({ turn, isActing, act }: { turn: Turn; isActing: boolean; act: Act }) {
  const [comment = "", setComment] = useKept<string>(placeOf(visitorName(), "comment", turn.run_id));
  const [step, setStep] = useState<"idle" | "commenting" | "thanked">(comment ? "commenting" : "idle");
  const rating = turn.feedback?.rating;
  const save = (json: object) => ask(`runs/${turn.run_id}/feedback`, { json });

  async function rate(thumb: Thumb) {
    await save({ rating: thumb === rating ? null : thumb });
    setStep("commenting");
  }
  async function sendComment() {
    await save({ rating, comment });
    setComment(undefined);
    setStep("thanked");
  }

  const button = (thumb: Thumb, label: string) => (
    <button
      className="thumb"
      aria-label={label}
      title={label}
      aria-pressed={rating === thumb}
      onClick={() => isActing || act(() => rate(thumb))}
    >
      <svg viewBox="0 0 24 24" aria-hidden="true" className={thumb}>
        <path d="M3 11h4v9H3zM7 11l4-8c2 0 3 1.5 2.5 3.5L13 9h6a2 2 0 0 1 2 2.4l-1.4 7A2 2 0 0 1 17.6 20H7" />
      </svg>
    </button>
  );
  return (
    <div className="rating">
      {button("up", say("good_answer"))}
      {button("down", say("bad_answer"))}
      {rating && step === "thanked" && <p className="state">{say("thanks_for_comment")}</p>}
      {rating && step === "commenting" && (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            act(sendComment);
          }}
        >
          <textarea
            rows={2}
            maxLength={MOST_CHARACTERS}
            aria-label={say("comment")}
            placeholder={say("optional_comment")}
            value={comment}
            onChange={({ target }) => setComment(target.value)}
          />
          <button disabled={isActing || !comment.trim()}>{say("submit_comment")}</button>
        </form>
      )}
    </div>
  );
}
