import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { Run } from "../api/types";
import type { Whose } from "../route";
import { isPersonsPart } from "./PersonsPart";

/** The hand-over that stands. It may be older than the turns that are loaded, but it leaves traces among them. */
export function useHandover({ workflow: id, user, chat }: Whose, turns: Run[] = []) {
  const lastTrace = turns.findLast((run) => isPersonsPart(run) || run.ending === "handed_over");
  const conversation = ["runs", id, "handover", user, chat];
  const { data: standing } = useQuery({
    queryKey: [...conversation, lastTrace?.run_id],
    queryFn: () =>
      data(
        api.GET("/api/v1/workflows/{id}/conversation/handover", { params: { path: { id }, query: { user, chat } } }),
      ),
    placeholderData: (before, query) =>
      conversation.every((part, index) => part === query?.queryKey[index]) ? before : undefined,
    enabled: !!lastTrace,
  });
  return lastTrace && standing?.handover;
}
