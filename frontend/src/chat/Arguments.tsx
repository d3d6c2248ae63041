import { Diff } from "../ui/Diff";
import { asText, visible } from "../ui/format";
import { Readable } from "../ui/Readable";
import { readJson } from "../ui/readJson";

const ONE_LINE = 60;

/** A request's body is JSON in a string. Any other string, such as a file's content, is shown as it is. */
const unpacked = (name: string, value: unknown) =>
  (name === "body" && typeof value === "string" && readJson(value)) || value;

function Argument({ name, value, isFixed }: { name: string; value: unknown; isFixed: boolean }) {
  const text = asText(value);
  const isShort = text.length <= ONE_LINE && !text.includes("\n");
  const look = typeof value === "string" ? "code" : "rounded-lg bg-sunken p-2.5";
  return (
    <div className="contents">
      <dt className={`wrap-anywhere text-muted ${isShort ? "" : "col-span-2"}`}>
        {visible(name)}
        {isFixed && <span className="text-xs"> · fixed by the tool's settings</span>}
      </dt>
      <dd
        className={isShort ? "font-medium" : `col-span-2 max-h-64 overflow-y-auto ${look}`}
        tabIndex={isShort ? undefined : 0}
      >
        <Readable value={value} />
      </dd>
    </div>
  );
}

/** A tool call's arguments for a person to read. A replacement of text shows as a diff. */
export function Arguments({ args, fixed = [] }: { args: Record<string, unknown>; fixed?: string[] }) {
  const { old_string: before, new_string: after, ...others } = args;
  const isEdit = typeof before === "string" && typeof after === "string";
  return (
    <dl className="grid grid-cols-[fit-content(50%)_minmax(0,1fr)] gap-x-4 gap-y-1 text-sm empty:hidden">
      {Object.entries(isEdit ? others : args).map(([name, value]) => (
        <Argument key={name} name={name} value={unpacked(name, value)} isFixed={fixed.includes(name)} />
      ))}
      {isEdit && (
        <div className="contents">
          <dt className="col-span-2 text-muted">change</dt>
          <dd className="code col-span-2 max-h-64 overflow-y-auto px-0" tabIndex={0}>
            <Diff before={before} after={after} />
          </dd>
        </div>
      )}
    </dl>
  );
}
