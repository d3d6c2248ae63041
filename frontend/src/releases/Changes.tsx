import type { Change } from "../editor/changes";
import { Diff } from "../ui/Diff";

export function Changes({ changes, none }: { changes: Change[]; none: string }) {
  return (
    <ul aria-label="Changes" tabIndex={0} className="space-y-3 overflow-y-auto text-sm">
      {!changes.length && <li className="text-muted">{none}</li>}
      {changes.map(({ what, texts }, index) => (
        <li key={index} className="font-medium wrap-anywhere">
          {what}
          {texts && (
            <div className="code mt-1 px-0 font-normal">
              <Diff {...texts} />
            </div>
          )}
        </li>
      ))}
    </ul>
  );
}
