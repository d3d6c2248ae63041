import type { components } from "../api/generated";
import { Button } from "../ui/Button";
import { counted, formatTime } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";

interface Props {
  site: components["schemas"]["SiteStatus"];
  isStarting: boolean;
  onRead: () => void;
}

function summary({ is_reading, done, waiting, pages, read_at }: Props["site"]): string {
  if (is_reading) return done ? `Reading: ${done} of ${counted(done + waiting, "link")}` : "Reading…";
  if (read_at) return `${counted(pages, "page")}, read ${formatTime(read_at)}`;
  return pages ? counted(pages, "page") : "Not read yet";
}

/** A knowledge node's website: how far it is read, and what could not be. */
export function SiteProgress({ site, isStarting, onRead }: Props) {
  const problems = Object.entries(site.problems);
  return (
    <section aria-label="Website" className="space-y-2 rounded-lg border p-3 text-sm">
      <div className="flex items-center gap-2">
        <Icon name="globe" className="text-muted" />
        <div className="min-w-0 flex-1">
          <p className="truncate font-medium" title={site.url}>
            {site.url.replace(/^https?:\/\//, "")}
          </p>
          <p aria-live="polite" className="text-xs text-muted">
            {summary(site)}
          </p>
        </div>
        <Button busy={isStarting || site.is_reading} onClick={onRead}>
          Read now
        </Button>
      </div>
      {site.failure && (
        <Note tone="bad">
          {site.failure} {site.pages > 0 && "The earlier pages are kept."}
        </Note>
      )}
      {site.is_cut_short && (
        <Note tone="warn">It has more than the limit of 2,000 pages. Name a part of it, with a longer URL.</Note>
      )}
      {problems.length > 0 && !(site.failure && problems.length === 1) && (
        <details>
          <summary className="cursor-pointer text-warn underline decoration-dotted underline-offset-2">
            {counted(problems.length, "page")} could not be read
          </summary>
          <ul className="mt-2 max-h-48 space-y-1.5 overflow-y-auto text-xs wrap-anywhere text-muted">
            {problems.map(([url, cause]) => (
              <li key={url}>{cause}</li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}
