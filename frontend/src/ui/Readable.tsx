import { asText, visible } from "./format";

/** Deeper than this, the columns would leave a phone no room. */
const DEEPEST = 4;

const isNested = (value: unknown): value is object =>
  typeof value === "object" && value !== null && Object.keys(value).length > 0;

/** Any JSON value as names and values, without braces and quotes. Nothing is left out. */
export function Readable({ value, depth = 0 }: { value: unknown; depth?: number }) {
  if (!isNested(value) || depth >= DEEPEST) {
    return <span className="wrap-anywhere whitespace-pre-wrap">{visible(asText(value))}</span>;
  }
  if (Array.isArray(value)) {
    return (
      <ul className="divide-y *:py-1 *:first:pt-0 *:last:pb-0">
        {value.map((each, index) => (
          <li key={index}>
            <Readable value={each} depth={depth + 1} />
          </li>
        ))}
      </ul>
    );
  }
  return (
    <dl className="grid grid-cols-[fit-content(45%)_minmax(0,1fr)] gap-x-3 gap-y-0.5">
      {Object.entries(value).map(([name, each]) => (
        <div key={name} className="contents">
          <dt className={`wrap-anywhere text-muted ${isNested(each) ? "col-span-2" : ""}`}>{visible(name)}</dt>
          <dd className={isNested(each) ? "col-span-2 border-l-2 pl-3" : ""}>
            <Readable value={each} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
