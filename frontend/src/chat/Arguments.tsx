import { diffLines } from "diff";
import { asText, visible } from "../ui/format";

/** A tool call's arguments for a person to read. A replacement of text shows as a diff. */
export function Arguments({ args }: { args: Record<string, unknown> }) {
  const { old_string: before, new_string: after, ...others } = args;
  const isEdit = typeof before === "string" && typeof after === "string";
  return (
    <dl className="space-y-2">
      {Object.entries(isEdit ? others : args).map(([name, value]) => (
        <div key={name}>
          <dt className="mb-0.5 text-xs text-muted">{name}</dt>
          <dd className="code max-h-64 overflow-y-auto" tabIndex={asText(value).length > 100 ? 0 : undefined}>
            {visible(asText(value))}
          </dd>
        </div>
      ))}
      {isEdit && (
        <div>
          <dt className="mb-0.5 text-xs text-muted">change</dt>
          <dd className="code max-h-64 overflow-y-auto px-0" tabIndex={0}>
            <Diff before={before} after={after} />
          </dd>
        </div>
      )}
    </dl>
  );
}

function Diff({ before, after }: { before: string; after: string }) {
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
