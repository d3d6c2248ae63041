import { useQuery } from "@tanstack/react-query";
import { useMemo, type ReactNode } from "react";
import { api, data } from "../api/client";
import { useNodeTypes } from "../api/queries";
import { hasEnded, isActive, type Run, type RunEvent, type Tally } from "../api/types";
import { useRunEvents } from "../api/useRunEvents";
import { SaveAsTest } from "../cases/SaveAsTest";
import { Actions, mayHaveEffect } from "../chat/Actions";
import { Answer } from "../chat/Answer";
import { HeldNote, isPersonsPart, PersonsPart, titleOfRun } from "../chat/PersonsPart";
import { GivenRating } from "../chat/Rating";
import { Remark } from "../chat/Remark";
import { Waiting } from "../chat/Waiting";
import { Attachments, OutputFiles } from "../chat/RunFiles";
import { Tasks } from "../chat/Tasks";
import { buildTimeline } from "../chat/timeline";
import { WorkerNotice } from "../chat/WorkerNotice";
import { nodeById, titleOf } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { useUserName } from "../publish/useAccessKeys";
import { href, inboxHref } from "../route";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { formatCost, formatDuration, formatTime } from "../ui/format";
import { CallTimeline } from "./CallTimeline";
import { Interventions } from "./Interventions";
import { StatusBadge } from "./StatusBadge";
import { useStop } from "./useStop";

const PARENTS: Partial<Record<Run["kind"], string>> = {
  task: "the run that started this task",
  report: "the task that this reports on",
};

export function RunDetail({ id }: { id: string }) {
  const { data: run, error } = useQuery({
    queryKey: ["runs", id],
    queryFn: () => data(api.GET("/api/v1/runs/{id}", { params: { path: { id } } })),
    refetchInterval: ({ state }) =>
      state.data && [state.data, ...state.data.tasks].some(({ status }) => !hasEnded(status)) ? 2000 : false,
  });
  return run ? (
    isPersonsPart(run) ? (
      <WithoutWork run={run} />
    ) : (
      <Loaded run={run} />
    )
  ) : (
    error && <Empty icon="warning" title="This run cannot be shown" text={error.message} />
  );
}

/** A hand-over, a person's reply or a notice has no calls and no cost. */
function WithoutWork({ run }: { run: Run }) {
  return (
    <div className="mx-auto flex max-w-5xl flex-col gap-4 p-4 sm:p-6 2xl:max-w-7xl">
      <div className="flex items-start gap-3">
        <h2 className="flex-1 text-lg leading-snug font-semibold">{titleOfRun(run)}</h2>
        <StatusBadge run={run} />
      </div>
      {run.kind === "notice" ? <p>{run.view.remark}</p> : <PersonsPart run={run} side="left" />}
      <a
        className="text-sm text-accent hover:underline"
        href={inboxHref({ workflow: run.workflow_id, user: run.user, chat: run.chat })}
      >
        Open the conversation
      </a>
    </div>
  );
}

/** A task's view has no answer, since its report answers for it. Here the task itself is looked at. */
const outcomeOfTask = ({ status, output, error }: Run) => ({
  answer: status === "completed" ? output : "",
  remark: error ?? (status === "stopped" ? output : ""),
});

function whyPostponed(retryAt: number, events: readonly RunEvent[]): string {
  const causes = events.flatMap((event) => (event.type === "notice" && event.kind === "retry" ? [event.text] : []));
  return [...causes.slice(-1), `Next try: ${formatTime(retryAt)}.`].join("\n");
}

function Loaded({ run }: { run: Run }) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const events = useRunEvents(run.run_id, run.status, run.updated_at);
  const timeline = useMemo(() => buildTimeline(events), [events]);
  const { usage } = run;
  const stop = useStop();
  const userName = useUserName();
  const hasFiles = Object.values(run.nodes).some((node) => node.files.length);
  const branches = Object.entries(run.nodes).filter(([, node]) => node.branch);
  const nameOf = (agent: string) => titleOf(nodeById(workflow, agent), types) || agent;
  const { answer, remark } = run.kind === "task" ? outcomeOfTask(run) : run.view;
  const isHalfDone = hasEnded(run.status) && !answer && run.ending !== "silent" && run.actions.some(mayHaveEffect);
  const actions = run.actions.length > 0 && (
    <Section title={isHalfDone ? "Actions before it ended" : "Actions"}>
      <div className="px-4 py-1">
        <Actions label="Actions" actions={run.actions} />
      </div>
    </Section>
  );
  const figures = {
    Cost: formatCost(usage),
    Tokens: tokens(usage, usage.total_tokens),
    "Model calls": usage.llm_calls + usage.interrupted_calls,
    "Tool calls": usage.tool_invocations,
    ...(hasEnded(run.status) && { Duration: formatDuration(run.updated_at - run.created_at) }),
  };
  return (
    <div className="mx-auto max-w-5xl space-y-6 p-4 sm:p-6 2xl:max-w-7xl">
      <div className="flex flex-wrap items-start gap-2">
        <div className="min-w-64 flex-1 space-y-1.5">
          <h2 className="line-clamp-3 text-lg leading-snug font-semibold wrap-anywhere">{titleOfRun(run)}</h2>
          <p className="text-xs leading-5 wrap-anywhere text-muted">
            <StatusBadge run={run} /> <span className="ml-1">{formatTime(run.created_at)}</span> ·{" "}
            <span title={run.user}>{userName(run.user)}</span> {run.user_name && `(${run.user_name})`} · run&nbsp;
            <span className="font-mono">{run.run_id}</span>
            {run.joined_to && (
              <>
                {" · "}
                <a className="underline" href={href({ workflow: run.workflow_id, view: "runs", run: run.joined_to })}>
                  the run that it joined
                </a>
              </>
            )}
            {run.parent_id && (
              <>
                {" · "}
                <a className="underline" href={href({ workflow: run.workflow_id, view: "runs", run: run.parent_id })}>
                  {PARENTS[run.kind] ?? "the hand-over that it was kept for"}
                </a>
              </>
            )}
          </p>
        </div>
        <div className="flex gap-2 max-sm:w-full">
          <SaveAsTest run={run} />
          {!hasEnded(run.status) && (
            <Button icon="stop" busy={stop.isPending} onClick={() => stop.mutate(run.run_id)}>
              Stop
            </Button>
          )}
        </div>
      </div>
      <Remark run={run} text={run.retry_at ? whyPostponed(run.retry_at, events) : remark} />
      <HeldNote run={run} />
      <GivenRating run={run} />
      {isHalfDone && actions}
      <dl className="grid grid-cols-3 rounded-xl border bg-panel max-lg:py-1.5 lg:flex lg:divide-x">
        {Object.entries(figures).map(([name, figure]) => (
          <div key={name} className="flex-1 py-1.5 pl-4 lg:py-3 lg:pr-4">
            <dt className="text-xs text-muted">{name}</dt>
            <dd className="font-semibold tabular-nums lg:text-lg lg:whitespace-nowrap">{figure}</dd>
          </div>
        ))}
      </dl>
      {isActive(run.status) && <WorkerNotice />}
      <Waiting run={run} nameOf={nameOf} />
      <Tasks run={run} />
      {answer && (
        <Section title="Reply">
          <div className="space-y-2 p-4">
            <Answer run={run} text={answer} />
          </div>
        </Section>
      )}
      {hasFiles && (
        <Section title="Files" isBare>
          <OutputFiles run={run} />
        </Section>
      )}
      {run.attachments.length > 0 && (
        <Section title="Attachments" isBare>
          <Attachments run={run} />
        </Section>
      )}
      {branches.length > 0 && (
        <Section title="Branches">
          <ul className="space-y-1 px-4 py-3 text-sm">
            {branches.map(([node, { branch }]) => (
              <li key={node}>
                {nameOf(node)} chose <b className="font-semibold">{branch}</b>.
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Interventions run={run} events={events} />
      {!isHalfDone && actions}
      {timeline.calls.length > 0 && (
        <Section title="Timeline">
          <CallTimeline run={run} calls={timeline.calls} nameOf={nameOf} />
        </Section>
      )}
      {run.usage.llm_calls > 0 && (
        <div className="grid grid-cols-1 gap-6 xl:grid-cols-2">
          <Costs by="agent" tallies={run.usage.by_agent} nameOf={nameOf} />
          <Costs by="model" tallies={run.usage.by_model} nameOf={String} />
        </div>
      )}
    </div>
  );
}

const tokens = (tally: Tally, count: number) =>
  tally.unreported_calls && !count ? "unknown" : count.toLocaleString("en");

function Section({ title, isBare, children }: { title: string; isBare?: boolean; children: ReactNode }) {
  return (
    <section>
      <h3 className="heading mb-2">{title}</h3>
      <div className={isBare ? "space-y-2" : "rounded-xl border bg-panel"}>{children}</div>
    </section>
  );
}

function Costs({
  by,
  tallies,
  nameOf,
}: {
  by: string;
  tallies: Record<string, Tally>;
  nameOf: (name: string) => string;
}) {
  return (
    <Section title={`Cost by ${by}`}>
      <table className="w-full text-right text-sm tabular-nums max-sm:text-xs [&_:is(td,th)]:py-2 [&_:is(td,th)]:pr-2.5 [&_:is(td,th):first-child]:pl-2.5 sm:[&_:is(td,th)]:pr-4 sm:[&_:is(td,th):first-child]:pl-4">
        <thead className="text-xs text-muted [&_th]:font-normal">
          <tr>
            <th className="text-left capitalize">{by}</th>
            <th>Calls</th>
            <th>In</th>
            <th>Cached</th>
            <th>Out</th>
            <th>Cost</th>
          </tr>
        </thead>
        <tbody>
          {Object.entries(tallies).map(([name, tally]) => (
            <tr key={name} className="border-t">
              <th scope="row" className="text-left font-medium wrap-anywhere normal-nums">
                {nameOf(name)}
              </th>
              <td>{tally.llm_calls}</td>
              <td>{tokens(tally, tally.input_tokens)}</td>
              <td>{tokens(tally, tally.cache_read_tokens)}</td>
              <td>{tokens(tally, tally.output_tokens)}</td>
              <td>{formatCost(tally)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}
