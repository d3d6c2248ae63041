import { diffLines } from "diff";
import { visible } from "./format";

export function Diff({ before, after }: { before: string; after: string }) {
  const everything = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  const parts = diffLines(before, after, { ignoreNewlineAtEof: true, timeout: 200 }) ?? everything;
  return parts.map(({ value, added, removed }, index) => {
    const [Tag, sign, look] = added
      ? (["ins", "+", "bg-good/10 text-good"] as const)
      : removed
        ? (["del", "−", "bg-bad/10 text-bad"] as const)
        : (["span", " ", ""] as const);
    return (
      <Tag key={index} className={`block px-2.5 no-underline ${look}`}>
        {visible(value.replace(/\n$/, "").replace(/^/gm, `${sign} `))}
      </Tag>
    );
  });
}
