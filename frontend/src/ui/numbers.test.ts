import { expect, it } from "vitest";
import { numberIn, numberMistake } from "./numbers";

it.each([
  ["1000", 1000],
  [" 0,5 ", 0.5],
  ["0.125", 0.125],
  ["1.875", 1.875],
  ["12,50", 12.5],
  ["", undefined],
])("reads %j", (text, number) => {
  expect(numberMistake(text)).toBeUndefined();
  expect(numberIn(text)).toBe(number);
});

it.each([
  ["1,000", false, "This can be read in two ways. Type 1000 or 1."],
  ["1.500", false, "This can be read in two ways. Type 1500 or 1.5."],
  ["50.000", true, "Type it with no separator, as in 50000."],
  ["1.875", true, "Type a whole number, with digits alone."],
  ["0x10", false, "Type a number such as 2500 or 0.5."],
  ["1,000,000", false, "Type a number such as 2500 or 0.5."],
])("refuses %s", (text, isWhole, mistake) => expect(numberMistake(text, isWhole)).toBe(mistake));
