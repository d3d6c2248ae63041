import type { Run } from "../api/types";
import type { Call } from "../chat/timeline";
import { Outcome, ToolDetails } from "../chat/WorkView";
import { Fold } from "../ui/Fold";
import { formatDuration, formatTokens } from "../ui/format";
import { ModelRequest } from "./ModelRequest";

/** Each delegation's calls follow it, so that parallel subagents do not interleave. */
function nested(calls: Call[], scope: string | null = null): Call[] {
  return calls
    .filter((call) => call.scope === scope)
    .flatMap((call) => [call, ...(call.work ? nested(calls, call.id) : [])]);
}

function colorOf({ ok, kind, work }: Call): string {
  if (ok === false) return "bg-bad";
  return kind === "model" ? "bg-[#3b82f6]" : work ? "bg-brand" : "bg-[#10b981]";
}

export function CallTimeline({ run, calls, nameOf }: { run: Run; calls: Call[]; nameOf: (agent: string) => string }) {
  const start = Math.min(...calls.map((call) => call.start));
  const end = Math.max(...calls.map((call) => call.end ?? call.start), start + 0.001);
  const percent = (seconds: number) => `${(seconds / (end - start)) * 99}%`;
  return (
    <ol className="divide-y">
      {nested(calls).map((call) => {
        const summary = (
          <>
            <span
              className={`flex min-w-0 items-center max-lg:flex-1 lg:w-64 lg:shrink-0 gap-2 ${call.scope ? "pl-5" : ""}`}
            >
              <Outcome call={call} status={run.retry_at ? "waiting" : run.status} />
              <span className={`truncate ${call.kind === "tool" ? "font-mono text-xs" : ""}`}>{call.name}</span>
              <span className="flex-1 truncate text-xs text-muted">
                {call.purpose && call.purpose !== "step" ? call.purpose : (call.work?.agent ?? nameOf(call.agent))}
              </span>
            </span>
            <span className="relative h-2 flex-1 rounded-full bg-sunken max-lg:hidden">
              <span
                className={`absolute inset-y-0 min-w-1.5 rounded-full ${colorOf(call)}`}
                style={{ left: percent(call.start - start), width: percent((call.end ?? end) - call.start) }}
              />
            </span>
            <span className="w-14 text-right text-xs text-muted tabular-nums">
              {call.end && formatDuration(call.end - call.start)}
            </span>
            <span className="mr-1 w-24 max-sm:hidden truncate text-right text-xs text-muted tabular-nums">
              {call.usage && formatTokens(call.usage)}
            </span>
          </>
        );
        return (
          <li key={call.id}>
            <Fold summary={summary} summaryClassName="h-9 px-4 outline-offset-[-2px] hover:bg-sunken/50">
              <div className="px-4 pt-1 pb-4">
                {call.kind === "model" ? (
                  <ModelRequest runId={run.run_id} callId={call.id} />
                ) : (
                  <ToolDetails call={call} />
                )}
              </div>
            </Fold>
          </li>
        );
      })}
    </ol>
  );
}
