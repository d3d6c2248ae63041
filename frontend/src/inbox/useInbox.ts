import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";

/** The canvas's own user. */
const OWNER = "local";

/** What waits for the owner: calls to decide, runs to review, and all that waits in their own conversations. */
export function useInbox() {
  const { data: waiting = [] } = useQuery({
    queryKey: ["runs", "inbox"],
    queryFn: async () => {
      const [approvals, questions, reviews] = await Promise.all([
        data(api.GET("/api/v1/approvals")),
        data(api.GET("/api/v1/questions")),
        data(api.GET("/api/v1/reviews")),
      ]);
      return [
        ...approvals.filter((each) => each.approver === "owner" || each.user === OWNER),
        ...questions.filter((each) => each.user === OWNER),
        ...reviews.map((run) => ({ ...run, id: run.run_id })),
      ].sort((one, other) => one.created_at - other.created_at);
    },
    refetchInterval: 4000,
    // The count in the title is for a tab that is not being looked at.
    refetchIntervalInBackground: true,
  });
  return waiting;
}

export type InboxItem = ReturnType<typeof useInbox>[number];
