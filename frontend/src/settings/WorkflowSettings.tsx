import { placeIn } from "../api/places";
import { edit, useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { FinishedInput } from "../ui/FinishedInput";
import { counted, sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Labelled } from "../ui/Labelled";
import { numberIn, numberMistake } from "../ui/numbers";
import { useKept } from "../ui/useKept";
import { countsMessages, LIMITS, type LimitName } from "../usage/limits";
import { FieldRow } from "./FieldRow";
import { Help } from "./Help";

const USUAL_DAYS = [365, 180, 90, 30, 7];

/** The settings that belong to no node. */
export function WorkflowSettings() {
  const { timezone = "UTC" } = useWorkflow();
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set(["UTC", own, timezone, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <>
      <div className="flex h-14 shrink-0 items-center gap-2.5 border-b px-4">
        <span className="grid size-9 shrink-0 place-items-center rounded-lg bg-sunken text-muted">
          <Icon name="settings" />
        </span>
        <div>
          <h2 className="font-semibold">Workflow settings</h2>
          <p className="text-xs text-muted">Click a node on the canvas to see its own.</p>
        </div>
      </div>
      <div className="space-y-5 overflow-y-auto p-4">
        <FieldRow
          title="Time zone"
          help="It sets `{{ today }}` and `{{ now }}` in prompts, and when the daily limits start again."
          path="timezone"
          problems={[]}
        >
          {(input) => (
            <select
              {...input}
              className="input"
              value={timezone}
              onChange={({ target }) => edit((before) => ({ ...before, timezone: target.value }))}
            >
              {[...zones].map((zone) => (
                <option key={zone}>{zone}</option>
              ))}
            </select>
          )}
        </FieldRow>
        <Retention />
        <DailyLimits className="border-t pt-4" />
      </div>
    </>
  );
}

/** A list and no text field, since the 9 of a half-typed 90 would be saved too. */
function Retention() {
  const days = useWorkflow().retention_days;
  const choices = [...new Set([...USUAL_DAYS, ...(days ? [days] : [])])].sort((one, other) => other - one);
  return (
    <FieldRow
      title="Erase idle conversations"
      help="Each goes for good, with its runs and attachments. A user's memory files and own files stay."
      path="retention_days"
      problems={[]}
    >
      {(input) => (
        <select
          {...input}
          className="input"
          value={days ?? ""}
          onChange={({ target }) =>
            edit((before) => ({ ...before, retention_days: Number(target.value) || undefined }))
          }
        >
          <option value="">Never</option>
          {choices.map((each) => (
            <option key={each} value={each}>
              After {counted(each, "day")}
            </option>
          ))}
        </select>
      )}
    </FieldRow>
  );
}

export function DailyLimits({ className = "" }: { className?: string }) {
  const { problems } = useCheck();
  return (
    <div className={`space-y-1.5 ${className}`}>
      <h2 className="heading">Daily limits</h2>
      <Help text="Past a limit, a message is refused politely, with no model call. Your own messages count too. With neither limit for all users set, guests together get 1,000 messages and $10 a day. The $10 counts only models whose price is known." />
      <div className="grid grid-cols-2 items-start gap-3 pt-1.5">
        {(Object.keys(LIMITS) as LimitName[]).map((name) => (
          <Limit key={name} name={name} />
        ))}
      </div>
      {problems.map(
        ({ message, setting }) =>
          setting?.startsWith("limits") && (
            <p key={message} className="text-xs font-medium text-bad">
              {sentence(message)}
            </p>
          ),
      )}
    </div>
  );
}

function mistakeInLimit(name: LimitName, text: string): string | undefined {
  const mistake = numberMistake(text, countsMessages(name));
  return mistake ?? ((numberIn(text) ?? 0) < 0 ? "Type a number of 0 or more." : undefined);
}

function Limit({ name }: { name: LimitName }) {
  const { id, limits } = useWorkflow();
  const value = limits?.[name];
  // What is no limit stays in this tab alone, as a workflow that held it could not be saved.
  const [wrong, setWrong] = useKept<string>(placeIn(id, null, "limit", name));

  function finish(text: string) {
    if (mistakeInLimit(name, text)) return setWrong(text);
    setWrong(undefined);
    edit((before) => ({ ...before, limits: { ...before.limits, [name]: numberIn(text) } }));
  }

  return (
    <div>
      <Labelled label={LIMITS[name]}>
        <FinishedInput
          inputMode="decimal"
          aria-invalid={wrong !== undefined}
          value={wrong ?? String(value ?? "")}
          onFinish={finish}
        />
      </Labelled>
      {wrong !== undefined && <p className="text-xs font-medium text-bad">Not saved. {mistakeInLimit(name, wrong)}</p>}
    </div>
  );
}
