import type { Turn } from "./server";

export interface Place {
  turn: Turn;
  /** Which of the turn is drawn here. */
  part: "all" | "message" | "answer";
}

/** Whether `later` came while the turn was paused, as a person's reply does while a call waits. */
function overtook(later: Turn, turn: Turn): boolean {
  const answeredAt = turn.status === "running" ? Infinity : turn.output && turn.ended_at;
  return !!later.came_at && !turn.came_at && !!answeredAt && later.came_at < answeredAt;
}

/** In the order in which it was said, so that a late answer is not lost above all that came before it. */
export function placesOf(turns: Turn[]): Place[] {
  const shownAfter = turns.map((turn, own) => turns.findLast((later, index) => index > own && overtook(later, turn)));
  return turns.flatMap((turn, index): Place[] => [
    { turn, part: shownAfter[index] ? "message" : "all" },
    ...turns
      .filter((_, earlier) => shownAfter[earlier] === turn)
      .map((late): Place => ({ turn: late, part: "answer" })),
  ]);
}
