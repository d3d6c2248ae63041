import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api, data } from "../api/client";
import { useEditor } from "../editor/store";
import type { WidgetProps } from "../settings/schema";
import { formatDay } from "../ui/format";
import { useDebounced } from "../ui/useDebounced";
import { cronOf, DAYS, INTERVALS, planOf, RHYTHMS, type Plan } from "./cron";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const twoDigits = (number: number) => String(number).padStart(2, "0");

interface ChoiceProps<T> {
  label: string;
  value: T;
  options: T[];
  show: (option: T) => string;
  onChange: (option: T) => void;
}

function Choice<T>({ label, value, options, show, onChange }: ChoiceProps<T>) {
  return (
    <select
      aria-label={label}
      className="input"
      value={options.indexOf(value)}
      onChange={({ target }) => onChange(options[Number(target.value)] as T)}
    >
      {options.map((option, index) => (
        <option key={index} value={index}>
          {show(option)}
        </option>
      ))}
    </select>
  );
}

export function CronField({ value, onChange, input, node }: WidgetProps) {
  const cron = String(value ?? "");
  const [isTyped, setIsTyped] = useState(false);
  const plan = planOf(cron);
  const rhythm = isTyped ? "custom" : plan.rhythm;
  const change = (changes: Partial<Plan>) => onChange(cronOf({ ...plan, ...changes }));
  function choose(chosen: Plan["rhythm"]) {
    setIsTyped(chosen === "custom");
    if (chosen !== "custom") change({ rhythm: chosen });
  }
  return (
    <div className="space-y-2">
      <select
        {...input}
        className="input"
        value={rhythm}
        onChange={({ target }) => choose(target.value as Plan["rhythm"])}
      >
        {Object.entries(RHYTHMS).map(([name, title]) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
      </select>
      <div className="flex gap-2">
        {rhythm === "weekly" && (
          <Choice
            label="Weekday"
            value={plan.weekday}
            options={[1, 2, 3, 4, 5, 6, 0]}
            show={(day) => `On ${WEEKDAYS[day]}`}
            onChange={(weekday) => change({ weekday })}
          />
        )}
        {rhythm === "monthly" && (
          <Choice
            label="Day of the month"
            value={plan.day}
            options={DAYS}
            show={(day) => (day === "L" ? "On the last day" : `On day ${day}`)}
            onChange={(day) => change({ day })}
          />
        )}
        {rhythm === "minutes" && (
          <Choice
            label="Interval"
            value={plan.every}
            options={INTERVALS}
            show={(every) => (every === 1 ? "Every minute" : `Every ${every} minutes`)}
            onChange={(every) => change({ every })}
          />
        )}
        {rhythm === "hourly" && (
          <Choice
            label="Minute"
            value={plan.minute}
            options={[...Array(60).keys()]}
            show={(minute) => `At minute ${minute}`}
            onChange={(minute) => change({ minute })}
          />
        )}
        {["daily", "weekdays", "weekly", "monthly"].includes(rhythm) && (
          <input
            type="time"
            aria-label="Time of day"
            className="input"
            value={`${twoDigits(plan.hour)}:${twoDigits(plan.minute)}`}
            onChange={({ target: { value: time } }) =>
              time && change({ hour: +time.slice(0, 2), minute: +time.slice(3, 5) })
            }
          />
        )}
        {rhythm === "custom" && (
          <input
            aria-label="Cron expression"
            className="input font-mono"
            value={cron}
            onFocus={() => setIsTyped(true)}
            onChange={({ target }) => onChange(target.value)}
          />
        )}
      </div>
      <Reading cron={cron} zone={String(node.config?.timezone ?? "")} />
    </div>
  );
}

/** A mistake is shown at its field, so here it shows nothing. */
function Reading({ cron, zone }: { cron: string; zone: string }) {
  const usual = useEditor((state) => state.workflow.timezone);
  const body = { cron: useDebounced(cron, 200), timezone: useDebounced(zone || usual || "UTC", 200) };
  const { data: reading } = useQuery({
    queryKey: ["schedule-reading", body],
    queryFn: () => data(api.POST("/api/v1/schedule-readings", { body })),
    placeholderData: keepPreviousData,
    refetchInterval: 30_000,
  });
  return (
    reading && (
      <div className="rounded-lg bg-sunken p-2.5 text-xs">
        <p className="font-medium">
          {reading.in_words}, in {reading.timezone}
        </p>
        <ol aria-label="Next times" className="mt-1 text-muted tabular-nums">
          {reading.next_times.map((time) => (
            <li key={time}>{formatDay(time, reading.timezone)}</li>
          ))}
        </ol>
      </div>
    )
  );
}

export function TimeZoneField({ value, onChange, input }: WidgetProps) {
  const list = useId();
  const usual = useEditor((state) => state.workflow.timezone) || "UTC";
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return (
    <>
      <input
        {...input}
        className="input"
        list={list}
        placeholder={usual}
        value={String(value ?? "")}
        onChange={({ target }) => onChange(target.value)}
      />
      <datalist id={list}>
        {Intl.supportedValuesOf("timeZone").map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
      {(value || usual) !== here && (
        <button
          type="button"
          className="text-xs font-medium text-accent hover:underline"
          onClick={() => onChange(here)}
        >
          Use mine, {here}
        </button>
      )}
    </>
  );
}
