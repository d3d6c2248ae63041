import type { Status, Todo } from "../api/types";
import { Fold } from "../ui/Fold";
import { asText } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Markdown } from "../ui/Markdown";
import { Arguments } from "./Arguments";
import { FindingView, GradedSources, gradingSummary } from "./Findings";
import type { Call, Work } from "./timeline";

/** One agent's work: its plan, what it said, and its calls, with each subagent nested inside. */
export function WorkView({ work, status }: { work: Work; status: Status }) {
  return (
    <>
      {work.plan.length > 0 && <Plan todos={work.plan} />}
      {work.items.map((item, index) => {
        if (item.kind === "text") return <Markdown key={index} text={item.text} />;
        if (item.kind === "notice") {
          return (
            <p key={index} className="flex gap-2 text-xs wrap-anywhere text-warn">
              <Icon name="info" className="mt-0.5" />
              {item.text}
            </p>
          );
        }
        if (item.kind === "finding") return <FindingView key={index} event={item.event} />;
        if (["write_todos", "reflect", "ask_user"].includes(item.name) && item.ok !== false) return null;
        return item.work ? (
          <Subagent key={item.id} call={item} work={item.work} status={status} />
        ) : (
          <Tool key={item.id} call={item} status={status} />
        );
      })}
    </>
  );
}

function Plan({ todos }: { todos: Todo[] }) {
  return (
    <div role="group" aria-label="Plan" className="rounded-xl border p-3 text-sm">
      <p className="mb-2 flex items-center gap-2 font-medium">
        <Icon name="plan" className="text-accent" />
        Plan
        <span className="ml-auto text-xs font-normal text-muted">
          {todos.filter((todo) => todo.status === "completed").length} of {todos.length} done
        </span>
      </p>
      <ul className="space-y-1.5">
        {todos.map(({ content, status }, index) => (
          <li
            key={index}
            className={`flex gap-2 wrap-anywhere ${status === "in_progress" ? "font-medium" : "text-muted"}`}
          >
            <span
              role="img"
              aria-label={status.replace("_", " ")}
              className={`mt-[3px] grid size-3.5 shrink-0 place-items-center rounded-full text-[8px] text-panel ${{ completed: "bg-good", in_progress: "border-4 border-accent", pending: "border border-edge" }[status]}`}
            >
              {status === "completed" && <Icon name="check" />}
            </span>
            {content}
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Outcome({ call, status }: { call: Call; status: Status }) {
  const open =
    status === "running"
      ? (["running", "spinner", "text-accent"] as const)
      : (["waiting", "pause", "text-warn"] as const);
  const ended = call.ok ? (["done", "check", "text-good"] as const) : (["failed", "close", "text-bad"] as const);
  const [label, icon, color] = call.end === undefined ? open : ended;
  return (
    <span role="img" aria-label={label} className={`text-xs ${color}`}>
      <Icon name={icon} />
    </span>
  );
}

export function ToolDetails({ call }: { call: Call }) {
  return (
    <div className="space-y-2">
      {call.args && <Arguments args={call.args} />}
      {call.gradings?.map((grading, index) => (
        <GradedSources key={index} grading={grading} />
      ))}
      {call.result !== undefined && (
        <div>
          <p className="mb-0.5 text-xs text-muted">Result</p>
          <pre className="code">{call.result}</pre>
        </div>
      )}
    </div>
  );
}

function Tool({ call, status }: { call: Call; status: Status }) {
  const [first] = Object.values(call.args ?? {});
  const summary = (
    <>
      <Outcome call={call} status={status} />
      <span className="font-mono text-xs font-medium">{call.name}</span>
      <span className="truncate text-xs text-muted">
        {(first === undefined || call.ok === false ? call.result : asText(first))?.slice(0, 200)}
      </span>
      {call.gradings && (
        <span className="shrink-0 rounded-full bg-brand/12 px-2 text-xs text-accent">
          {gradingSummary(call.gradings)}
        </span>
      )}
    </>
  );
  return (
    <Fold summary={summary} className="rounded-lg border" summaryClassName="h-8 px-2.5">
      <div className="border-t p-2.5">
        <ToolDetails call={call} />
      </div>
    </Fold>
  );
}

function Subagent({ call, work, status }: { call: Call; work: Work & { task: string }; status: Status }) {
  const summary = (
    <>
      <Outcome call={call} status={status} />
      <span className="truncate font-medium">{work.agent}</span>
      <span className="rounded-full bg-brand/12 px-2 text-xs text-accent">subagent</span>
    </>
  );
  return (
    <div role="group" aria-label={`Subagent ${work.agent}`} className="rounded-lg border border-brand/30 bg-brand/4">
      <Fold summary={summary} startsOpen summaryClassName="h-8 px-2.5">
        <div className="mr-2.5 mb-2.5 ml-4 space-y-2 border-l-2 border-brand/30 pl-3 text-sm">
          <p className="line-clamp-4 text-xs wrap-anywhere text-muted">{work.task}</p>
          <WorkView work={work} status={status} />
          {call.ok === false && <p className="text-xs wrap-anywhere text-bad">{call.result}</p>}
        </div>
      </Fold>
    </div>
  );
}
