export interface Bar {
  label: string;
  value: number;
  shown: string;
}

/** The table below it has the same figures, for those who cannot see it. */
export function Chart({ bars, title, limit }: { bars: Bar[]; title: string; limit?: Bar }) {
  const top = [...bars, ...(limit ? [limit] : [])].reduce((most, bar) => (bar.value > most.value ? bar : most));
  const share = (value: number) => `${(100 * value) / (top.value || 1)}%`;
  const labelled = bars.length <= 8 ? 1 : Math.ceil(bars.length / 5);
  return (
    <figure role="img" aria-label={title} className="rounded-xl border bg-panel p-4 text-xs text-muted">
      <p className="mb-3 flex justify-between gap-4">
        <span className="font-medium text-ink">{title}</span>
        {limit ? `Dashed: ${limit.label} of ${limit.shown}` : `Highest: ${top.shown}`}
      </p>
      <div className="relative flex h-40 items-end gap-[2px] border-b">
        {bars.map(({ label, value, shown }, index) => (
          <div
            key={index}
            title={`${label}: ${shown}`}
            className="flex h-full min-w-0 flex-1 items-end justify-center hover:bg-sunken"
          >
            <div
              className={`w-full max-w-16 rounded-t bg-brand ${value ? "min-h-0.5" : ""}`}
              style={{ height: share(value) }}
            />
          </div>
        ))}
        {limit && (
          <div
            className="absolute inset-x-0 border-t border-dashed border-bad"
            style={{ bottom: share(limit.value) }}
          />
        )}
      </div>
      <div className="mt-1.5 flex gap-[2px]">
        {bars.map(({ label }, index) =>
          index % labelled ? null : (
            <span
              key={index}
              className={`min-w-0 truncate ${labelled === 1 ? "text-center" : ""}`}
              style={{ flex: Math.min(labelled, bars.length - index) }}
            >
              {label}
            </span>
          ),
        )}
      </div>
    </figure>
  );
}
