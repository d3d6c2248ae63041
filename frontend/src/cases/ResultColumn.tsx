import { Arguments } from "../chat/Arguments";
import { Fold } from "../ui/Fold";
import { formatCost, formatTime, formatTokens, sentence, visible } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { standingOf, type Result } from "./cases";
import { textOf } from "./Rows";
import { StandingBadge } from "./StandingBadge";

type Turn = Result["turns"][number];

const HANDLINGS: Record<Turn["actions"][number]["handling"], string> = {
  stubbed: "Not sent: its stub answered",
  not_sent: "Not sent, and it has no stub",
  ran: "Done on a copy of the folder",
  waiting: "Waits for approval",
  rejected: "Rejected",
};
const CHANGES = {
  case: "The test has changed since this run.",
  workflow: "The workflow or its documents have changed since this run.",
};

const argumentsInWords = (args: Turn["actions"][number]["args"]) =>
  Object.entries(args)
    .map(([name, value]) => `${name} = ${textOf(value)}`)
    .join(", ");

interface Props {
  title: string;
  result: Result | null | undefined;
  isRunning: boolean;
}

/** What one version made of a case. */
export function ResultColumn({ title, result, isRunning }: Props) {
  return (
    <section aria-label={title} className="min-w-0 rounded-xl border bg-panel">
      <header className="flex items-center justify-between gap-2 border-b px-4 py-2.5">
        <h3 className="font-semibold">{title}</h3>
        <StandingBadge standing={isRunning ? "running" : standingOf(result)} />
      </header>
      <div className="space-y-3 p-4">
        {!result && <p className="text-sm text-muted">No result yet.</p>}
        {result?.outdated_by && (
          <>
            <Note tone="warn">{CHANGES[result.outdated_by]} Run it again.</Note>
            <Fold summary="The earlier result" summaryClassName="text-muted">
              <div className="mt-3 space-y-3">
                <Outcome result={result} />
              </div>
            </Fold>
          </>
        )}
        {result && !result.outdated_by && <Outcome result={result} />}
      </div>
    </section>
  );
}

function Outcome({ result }: { result: Result }) {
  const { usage, judge_usage: judging } = result;
  return (
    <>
      {result.faults.length > 0 && <Note tone="bad">{result.faults.map(sentence).join("\n")}</Note>}
      {result.notes.length > 0 && <Note tone="plain">{result.notes.join("\n")}</Note>}
      {result.turns.map((turn, index) => (
        <TurnView key={index} turn={turn} />
      ))}
      <p className="border-t pt-3 text-xs text-muted tabular-nums">
        {result.repeats > 1 && `${result.passes} of ${result.repeats} passed · `}
        {"scripted" in usage.by_model ? "scripted" : `${formatCost(usage)} · ${formatTokens(usage)}`}
        {judging.llm_calls > 0 && ` · judging: ${formatCost(judging)}`} · {formatTime(result.at)}
      </p>
    </>
  );
}

/** The answer stays plain text, so that nothing in it is loaded or hidden. */
function TurnView({ turn }: { turn: Turn }) {
  return (
    <div className="space-y-2 text-sm">
      <p className="ml-auto w-fit max-w-[85%] rounded-xl bg-sunken px-3 py-1.5 wrap-anywhere whitespace-pre-wrap">
        {turn.message}
      </p>
      {turn.actions.map(({ tool, args, handling }, index) => (
        <Fold
          key={index}
          className="rounded-lg border"
          summaryClassName="px-2.5 py-1.5"
          summary={
            <span className="min-w-0 text-xs">
              <code className="line-clamp-2 wrap-anywhere">
                <b className="font-semibold">{visible(tool)}</b> {visible(argumentsInWords(args).slice(0, 300))}
              </code>
              <span className={handling === "not_sent" ? "font-medium text-warn" : "text-muted"}>
                {HANDLINGS[handling]}
              </span>
            </span>
          }
        >
          <div className="p-2.5 pt-0">
            <Arguments args={args} />
          </div>
        </Fold>
      ))}
      <p className="wrap-anywhere whitespace-pre-wrap">{turn.answer}</p>
      {turn.judgements
        .filter((each) => each.verdict === "met")
        .map(({ criterion, reason }, index) => (
          <p key={index} className="flex gap-2 text-xs wrap-anywhere text-muted">
            <Icon name="check" className="mt-0.5 text-good" />
            <span>
              <span className="font-medium text-ink">{criterion}</span> {reason}
            </span>
          </p>
        ))}
    </div>
  );
}
