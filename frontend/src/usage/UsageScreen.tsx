import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import type { UsageRow } from "../api/types";
import { useUserName } from "../publish/useAccessKeys";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { saveFile } from "../ui/files";
import { counted, formatCost, formatDollars, sentence } from "../ui/format";
import { Note } from "../ui/Note";
import { Page } from "../ui/Page";
import { Chart } from "./Chart";
import { DeletedWorkflows } from "./DeletedWorkflows";
import { useLimits } from "./limits";
import { LimitsToday } from "./LimitsToday";

const GROUPINGS = ["day", "workflow", "user", "model"] as const;
const PERIODS = [7, 30, 90, 365];
const TITLES = {
  messages: "Messages",
  llm_calls: "Model calls",
  input_tokens: "Tokens in",
  output_tokens: "Tokens out",
  interrupted_calls: "Cut off",
  estimated_tokens: "Tokens estimated",
};
const MOST_BARS = 20;
const MOST_ROWS = 400;
const DAY_MS = 24 * 3600 * 1000;

const daysAgo = (days: number) => new Date(Date.now() - days * DAY_MS).toISOString().slice(0, 10);
const dayInWords = (day: string, year?: "numeric") =>
  new Date(day).toLocaleDateString(undefined, { timeZone: "UTC", year, month: "short", day: "numeric" });
/** A phone has room for the messages and the cost. */
const shownIfRoom = (count: string) => (count === "messages" ? "" : "max-sm:hidden");

function barOf(row: UsageRow | undefined, inDollars: boolean) {
  const measured = (inDollars ? row?.cost_usd : row?.total_tokens) ?? 0;
  const estimated = (inDollars ? row?.estimated_cost_usd : row?.estimated_tokens) ?? 0;
  const value = measured + estimated;
  const amount = inDollars ? formatDollars(value) : counted(value, "token");
  return { value, shown: estimated ? `about ${amount}` : amount };
}

export function UsageScreen() {
  const userName = useUserName();
  const [by, setBy] = useState<(typeof GROUPINGS)[number]>("day");
  const [days, setDays] = useState(30);
  const [workflow, setWorkflow] = useState("");
  const query = { by, since: daysAgo(days - 1), workflow: workflow || undefined };
  const workflows = useQuery({ queryKey: ["workflows"], queryFn: () => data(api.GET("/api/v1/workflows")) }).data ?? [];
  const limits = useLimits();
  const usage = useQuery({
    queryKey: ["usage", query],
    queryFn: async () => {
      const rows = await data(api.GET("/api/v1/usage", { params: { query: { ...query, limit: MOST_ROWS } } }));
      if (rows.length < MOST_ROWS) return { by, rows, whole: rows };
      const whole = await data(api.GET("/api/v1/usage", { params: { query: { ...query, by: "workflow" } } }));
      return { by, rows, whole };
    },
    placeholderData: keepPreviousData,
  });
  const save = useMutation({
    mutationFn: async () => {
      const file = await data(
        api.GET("/api/v1/usage", { params: { query: { ...query, format: "csv" } }, parseAs: "blob" }),
      );
      saveFile(`usage-by-${by}.csv`, file);
    },
  });
  const workflowName = (id: string) => workflows.find((each) => each.id === id)?.name ?? id;
  const shownLimits = limits?.filter((each) => !workflow || each.workflow_id === workflow) ?? [];
  const dailyLimit =
    workflow && by === "day" ? shownLimits.find((each) => each.name === "daily_cost_usd")?.limit : undefined;

  return (
    <Page
      title="Usage"
      actions={
        <Button icon="download" busy={save.isPending} onClick={() => save.mutate()}>
          Export CSV
        </Button>
      }
    >
      <main className="space-y-4">
        <div className="flex flex-wrap gap-2 *:flex-1 *:basis-32">
          <select
            aria-label="Group by"
            className="input"
            value={by}
            onChange={(event) => setBy(event.target.value as typeof by)}
          >
            {GROUPINGS.map((each) => (
              <option key={each} value={each}>
                By {each}
              </option>
            ))}
          </select>
          <select
            aria-label="Period"
            className="input"
            value={days}
            onChange={(event) => setDays(Number(event.target.value))}
          >
            {PERIODS.map((each) => (
              <option key={each} value={each}>
                Last {each} days
              </option>
            ))}
          </select>
          <select
            aria-label="Workflow"
            className="input"
            value={workflow}
            onChange={(event) => setWorkflow(event.target.value)}
          >
            <option value="">All workflows</option>
            {workflows.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        </div>
        {usage.error && <Note tone="bad">{usage.error.message}</Note>}
        {usage.data?.rows.length === 0 && (
          <Empty icon="chart" title="Nothing was used" text="No message was sent in this period." />
        )}
        {!!usage.data?.rows.length && (
          <Figures
            {...usage.data}
            days={days}
            limit={dailyLimit}
            nameOf={
              {
                workflow: workflowName,
                user: userName,
                day: (day: string) => dayInWords(day, "numeric"),
                model: String,
              }[usage.data.by]
            }
          />
        )}
        <LimitsToday limits={shownLimits} nameOf={workflowName} />
        <DeletedWorkflows />
      </main>
    </Page>
  );
}

interface FiguresProps {
  by: string;
  rows: UsageRow[];
  /** They add up to the total, also where `rows` are only the first ones. */
  whole: UsageRow[];
  days: number;
  limit?: number;
  nameOf: (key: string) => string;
}

function Figures({ by, rows, whole, days, limit, nameOf }: FiguresProps) {
  const sum = (name: Exclude<keyof UsageRow, "key">) => whole.reduce((total, row) => total + (row[name] ?? 0), 0);
  const hasCost = sum("cost_usd") + sum("estimated_cost_usd") > 0;
  const cutOff = sum("interrupted_calls");
  const byKey = new Map(rows.map((row) => [row.key, row]));
  const everyDay = [...new Set([...Array.from({ length: days }, (_, ago) => daysAgo(ago)), ...byKey.keys()])].sort();
  const bars = (by === "day" ? everyDay : [...byKey.keys()].slice(0, MOST_BARS)).map((key) => ({
    label: by === "day" ? dayInWords(key) : nameOf(key),
    ...barOf(byKey.get(key), hasCost),
  }));
  const counts = [
    ...(by === "model" ? [] : ["messages"]),
    "llm_calls",
    "input_tokens",
    "output_tokens",
    ...(cutOff ? ["interrupted_calls", "estimated_tokens"] : []),
  ] as (keyof typeof TITLES)[];
  return (
    <>
      <Chart
        title={`${hasCost ? "Dollars" : "Tokens"} by ${by}`}
        bars={bars}
        limit={hasCost && limit ? { label: "the daily limit", value: limit, shown: formatDollars(limit) } : undefined}
      />
      <div className="overflow-x-auto rounded-xl border bg-panel" tabIndex={0}>
        <table className="w-full text-right text-sm whitespace-nowrap tabular-nums [&_:is(td,th)]:px-3 [&_:is(td,th)]:py-2">
          <thead className="text-xs text-muted">
            <tr className="*:font-medium">
              <th className="text-left">{sentence(by)}</th>
              {counts.map((name) => (
                <th key={name} className={shownIfRoom(name)}>
                  {TITLES[name]}
                </th>
              ))}
              <th>Cost</th>
            </tr>
          </thead>
          <tbody>
            {(by === "day" ? rows.toReversed() : rows).map((row) => (
              <tr key={row.key} className="border-t">
                <th className="max-w-36 truncate text-left font-medium normal-nums sm:max-w-64" title={row.key}>
                  {nameOf(row.key)}
                </th>
                {counts.map((name) => (
                  <td key={name} className={shownIfRoom(name)}>
                    {row[name].toLocaleString("en")}
                  </td>
                ))}
                <td>{formatCost(row)}</td>
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr className="border-t font-semibold">
              <th className="text-left">{rows.length < MOST_ROWS ? "Total" : `All ${by}s`}</th>
              {counts.map((name) => (
                <td key={name} className={shownIfRoom(name)}>
                  {sum(name).toLocaleString("en")}
                </td>
              ))}
              <td>
                {formatCost({
                  cost_usd: sum("cost_usd"),
                  unpriced_calls: sum("unpriced_calls"),
                  interrupted_calls: cutOff,
                  estimated_cost_usd: sum("estimated_cost_usd"),
                })}
              </td>
            </tr>
          </tfoot>
        </table>
      </div>
      {cutOff > 0 && (
        <p className="text-sm text-muted">
          A call that is cut off reports no usage, so it is booked at an estimate. The chart and the limits include it.
        </p>
      )}
    </>
  );
}
