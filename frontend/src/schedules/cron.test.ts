import { expect, test } from "vitest";
import { cronOf, planOf } from "./cron";

test.each([
  ["30 7 * * *", "daily"],
  ["30 7 * * 1-5", "weekdays"],
  ["0 18 * * 0", "weekly"],
  ["0 9 L * *", "monthly"],
  ["45 * * * *", "hourly"],
  ["*/10 * * * *", "minutes"],
])("%s is shown as a form that writes it back", (cron, rhythm) => {
  expect([planOf(cron).rhythm, cronOf(planOf(cron))]).toEqual([rhythm, cron]);
});

test.each(["0 9,17 * * *", "0 9 31 * *", "*/7 * * * *", "61 7 * * *", "0 9 * 6 *", ""])("%s stays as typed", (cron) => {
  expect(planOf(cron).rhythm).toBe("custom");
});
