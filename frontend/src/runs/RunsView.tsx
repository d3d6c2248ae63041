import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import type { RunSummary, Status } from "../api/types";
import { occasionOf } from "../chat/Occasion";
import { titleOfRun } from "../chat/PersonsPart";
import { RatingMark, RATINGS, type Rating } from "../chat/Rating";
import { href } from "../route";
import { BackToList } from "../ui/BackToList";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { formatCost, formatTime, sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Search } from "../ui/Search";
import { useDebounced } from "../ui/useDebounced";
import { RunDetail } from "./RunDetail";
import { StatusBadge, STATUSES } from "./StatusBadge";

const PAGE = 50;

/** A background task stands under the run that started it, if that is in the list. */
function nested(runs: RunSummary[]) {
  const ids = new Set(runs.map((run) => run.run_id));
  const tasks = runs.filter((run) => run.subagent && ids.has(run.parent_id ?? ""));
  return runs
    .filter((run) => !tasks.includes(run))
    .flatMap((run) => [run, ...tasks.filter((task) => task.parent_id === run.run_id)])
    .map((run) => ({ run, isUnder: tasks.includes(run) }));
}

export function RunsView({ workflow, selected }: { workflow: string; selected?: string }) {
  const [typed, setTyped] = useState("");
  const [status, setStatus] = useState<Status>();
  const [rating, setRating] = useState<Rating>();
  const search = useDebounced(typed, 250);
  const history = useInfiniteQuery({
    queryKey: ["runs", workflow, "history", search, status, rating],
    placeholderData: keepPreviousData,
    queryFn: ({ pageParam: before }) =>
      data(api.GET("/api/v1/runs", { params: { query: { workflow, before, search, status, rating, limit: PAGE } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page[PAGE - 1]?.run_id,
    refetchInterval: 3000,
  });
  const runs = history.data?.pages.flat();
  const shown = selected ?? runs?.[0]?.run_id;
  /** Once somebody turns to the newest run, a newer one must not take its place. */
  const holdShown = () => !selected && shown && location.replace(href({ workflow, view: "runs", run: shown }));

  if (!runs?.length && !(typed || search || status || rating || history.isPlaceholderData)) {
    return (
      <main className="grid flex-1">
        {runs && (
          <Empty
            icon="history"
            title="No runs yet"
            text="Send a message from the chat. Each run shows here with its calls, its requests and its cost."
          />
        )}
        {!runs && history.error && (
          <Empty icon="warning" title="The runs cannot be loaded" text={history.error.message} />
        )}
      </main>
    );
  }
  return (
    <main className="flex min-h-0 flex-1">
      <nav
        aria-label="Runs"
        className={`w-full shrink-0 space-y-0.5 overflow-y-auto border-r bg-panel p-2 md:w-80 ${selected ? "max-md:hidden" : ""}`}
      >
        <div className="mb-2 grid grid-cols-2 gap-2">
          <Search label="Search runs" className="col-span-2" value={typed} onChange={setTyped} />
          <select
            aria-label="Status"
            className="input"
            value={status ?? ""}
            onChange={(event) => setStatus((event.target.value as Status) || undefined)}
          >
            <option value="">Any status</option>
            {STATUSES.map((each) => (
              <option key={each} value={each}>
                {sentence(each)}
              </option>
            ))}
          </select>
          <select
            aria-label="Rating"
            className="input"
            value={rating ?? ""}
            onChange={(event) => setRating((event.target.value as Rating) || undefined)}
          >
            <option value="">Any rating</option>
            {Object.entries(RATINGS).map(([each, { given }]) => (
              <option key={each} value={each}>
                {given}
              </option>
            ))}
          </select>
        </div>
        {runs?.length === 0 && <p className="p-2 text-sm text-muted">No run matches.</p>}
        {nested(runs ?? []).map(({ run, isUnder }) => (
          <a
            key={run.run_id}
            href={href({ workflow, view: "runs", run: run.run_id })}
            aria-current={run.run_id === shown || undefined}
            className={`block space-y-1.5 rounded-lg p-2.5 hover:bg-sunken md:aria-[current]:bg-sunken ${isUnder ? "ml-5" : ""}`}
          >
            <span className="block truncate text-sm font-medium">
              {run.origin !== "message" && (
                <Icon name={occasionOf(run)?.icon ?? "info"} className="mr-1.5 inline text-muted" />
              )}
              {titleOfRun(run)}
            </span>
            <span className="flex items-center gap-2 text-xs text-muted">
              <StatusBadge run={run} />
              {formatTime(run.created_at)}
              <RatingMark run={run} />
              <span className="ml-auto tabular-nums">
                {"scripted" in run.usage.by_model ? "scripted" : formatCost(run.usage)}
              </span>
            </span>
          </a>
        ))}
        {history.hasNextPage && (
          <Button look="quiet" className="w-full" onClick={() => void history.fetchNextPage()}>
            Show older runs
          </Button>
        )}
      </nav>
      <div
        className={`relative min-w-0 flex-1 overflow-y-auto ${selected ? "" : "max-md:hidden"}`}
        tabIndex={0}
        role="region"
        aria-label="Run"
        onFocus={holdShown}
        onWheel={holdShown}
        onTouchStart={holdShown}
      >
        <BackToList href={href({ workflow, view: "runs" })}>All runs</BackToList>
        {shown && <RunDetail key={shown} id={shown} />}
      </div>
    </main>
  );
}
