/** The schedules that a form can show. Anything else is edited as a cron expression. */
export const RHYTHMS = {
  daily: "Every day",
  weekdays: "Monday to Friday",
  weekly: "Once a week",
  monthly: "Once a month",
  hourly: "Every hour",
  minutes: "Every few minutes",
  custom: "A cron expression",
};

export interface Plan {
  rhythm: keyof typeof RHYTHMS;
  minute: number;
  hour: number;
  weekday: number;
  /** Of the month. `L` is its last. */
  day: string;
  every: number;
}

export const INTERVALS = [1, 5, 10, 15, 20, 30];
export const DAYS = [...Array.from({ length: 28 }, (_, index) => String(index + 1)), "L"];

export function cronOf({ rhythm, minute, hour, weekday, day, every }: Plan): string {
  if (rhythm === "minutes") return `*/${every} * * * *`;
  const days = { weekdays: "* * 1-5", weekly: `* * ${weekday}`, monthly: `${day} * *` }[rhythm as string];
  return `${minute} ${rhythm === "hourly" ? "*" : hour} ${days ?? "* * *"}`;
}

export function planOf(cron: string): Plan {
  const [minute = "", hour = "", day = "", , weekday = ""] = cron.split(" ");
  const below = (text: string, end: number, usual: number) => (/^\d+$/.test(text) && +text < end ? +text : usual);
  const parts = {
    minute: below(minute, 60, 0),
    hour: below(hour, 24, 8),
    weekday: below(weekday, 7, 1),
    day: DAYS.includes(day) ? day : "1",
    every: INTERVALS.find((each) => minute === `*/${each}`) ?? 15,
  };
  const plans = (Object.keys(RHYTHMS) as Plan["rhythm"][]).map((rhythm) => ({ ...parts, rhythm }));
  return plans.find((plan) => cronOf(plan) === cron) ?? { ...parts, rhythm: "custom" };
}
