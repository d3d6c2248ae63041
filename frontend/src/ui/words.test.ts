import { expect, it } from "vitest";
import { sentence } from "./format";
import { matches } from "./Search";

it.each(["allowed_users[0] is no id.", "http://a is not secure."])("starts %j as it is written", (text) =>
  expect(sentence(text)).toBe(text),
);

it("starts a word with a capital", () => expect(sentence("no. It is not.")).toBe("No. It is not."));

it("finds a word without its accents", () => expect(matches("Résumé helper", "resume")).toBe(true));
