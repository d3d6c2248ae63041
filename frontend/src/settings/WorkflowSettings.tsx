import { edit, useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { FinishedInput } from "../ui/FinishedInput";
import { counted, sentence } from "../ui/format";
import { Labelled } from "../ui/Labelled";
import { numberIn, numberMistake } from "../ui/numbers";
import { useKept } from "../ui/useKept";
import { countsMessages, LIMITS, type LimitName } from "../usage/limits";
import { Help } from "./Help";

const USUAL_DAYS = [365, 180, 90, 30, 7];

/** The settings that belong to no node. */
export function WorkflowSettings() {
  const { timezone = "UTC" } = useWorkflow();
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set(["UTC", own, timezone, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <div className="space-y-1.5 overflow-y-auto border-t p-4">
      <label className="block space-y-1.5">
        <span className="block text-sm font-medium">Time zone</span>
        <select
          className="input"
          value={timezone}
          onChange={({ target }) => edit((before) => ({ ...before, timezone: target.value }))}
        >
          {[...zones].map((zone) => (
            <option key={zone}>{zone}</option>
          ))}
        </select>
      </label>
      <Help text="The workflow's time zone, for `{{ today }}` and `{{ now }}` in prompts, and for the daily limits." />
      <Retention />
      <DailyLimits className="pt-4" />
    </div>
  );
}

/** A list and no text field, since the 9 of a half-typed 90 would be saved too. */
function Retention() {
  const days = useWorkflow().retention_days;
  const choices = [...new Set([...USUAL_DAYS, ...(days ? [days] : [])])].sort((one, other) => other - one);
  return (
    <>
      <label className="block space-y-1.5 pt-4">
        <span className="block text-sm font-medium">Erase idle conversations</span>
        <select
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
      </label>
      <Help text="Each goes for good, with its runs and attachments. A user's memory files and own files stay." />
    </>
  );
}

export function DailyLimits({ className = "" }: { className?: string }) {
  const { problems } = useCheck();
  return (
    <div className={`space-y-1.5 ${className}`}>
      <h2 className="heading">Daily limits</h2>
      <div className="grid grid-cols-2 items-end gap-2">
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
      <Help text="Past a limit, a message is refused politely, with no model call. Your own messages count too. With neither limit for all users set, guests together get 1,000 messages and $10 a day." />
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
  const [wrong, setWrong] = useKept<string>(`limit.${id}.${name}`);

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
