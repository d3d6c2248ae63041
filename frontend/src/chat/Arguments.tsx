import { Diff } from "../ui/Diff";
import { asText, visible } from "../ui/format";

/** A tool call's arguments for a person to read. A replacement of text shows as a diff. */
export function Arguments({ args, fixed = [] }: { args: Record<string, unknown>; fixed?: string[] }) {
  const { old_string: before, new_string: after, ...others } = args;
  const isEdit = typeof before === "string" && typeof after === "string";
  return (
    <dl className="space-y-2">
      {Object.entries(isEdit ? others : args).map(([name, value]) => (
        <div key={name}>
          <dt className="mb-0.5 text-xs text-muted">
            {name}
            {fixed.includes(name) && " · fixed by the tool's settings"}
          </dt>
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
