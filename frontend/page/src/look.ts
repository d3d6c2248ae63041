/** What the server has written into the page: the owner's texts, and the page's own words in the visitor's language. */

import type english from "../../../nodes/deepnode/languages/en.json";

type Word = keyof typeof english.page;

interface Look {
  title: string;
  description: string;
  greeting: string;
  suggestions: string[];
  words: Record<Word, string>;
}

export const LOOK = JSON.parse(document.getElementById("look")?.textContent ?? "") as Look;
export const LANGUAGE = document.documentElement.lang;

/** With the visitor's region if they have this language, since a date is written differently in each. */
export const LOCALE = navigator.languages.find((tag) => tag.split("-")[0] === LANGUAGE) ?? LANGUAGE;

export const say = (word: Word, values: Record<string, string | number> = {}) =>
  LOOK.words[word].replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));
