/** How a typed number is read. One that people in two countries would read differently is a mistake. */

const NUMBER = /^-?(\d+|\d*[.,]\d+|\d+[.,])$/;
// In 1.875 every digit says something. In 1.500, the zeros say that it may be thousands.
const MAY_BE_THOUSANDS = /^-?[1-9]\d{0,2}(,\d{3}|\.\d\d0)$/;

/** What is wrong with the text, if anything. An empty one is no mistake. */
export function numberMistake(typed: string, isWhole = false): string | undefined {
  const text = typed.trim();
  if (!text) return undefined;
  if (MAY_BE_THOUSANDS.test(text)) {
    const [large, small] = [text.replace(/[.,]/, ""), numberIn(text)];
    return isWhole
      ? `Type it with no separator, as in ${large}.`
      : `This can be read in two ways. Type ${large} or ${small}.`;
  }
  if (isWhole) return /^-?\d+$/.test(text) ? undefined : "Type a whole number, with digits alone.";
  return NUMBER.test(text) ? undefined : "Type a number such as 2500 or 0.5.";
}

/** For a text with no mistake. */
export const numberIn = (typed: string) => (typed.trim() ? Number(typed.replace(",", ".")) : undefined);
