import type { ListedOperation } from "../api/types";
import type { WidgetProps } from "../settings/schema";
import { Button, IconButton } from "../ui/Button";
import { asToolName, chooseFrom, chosenOf, isExcerpt, specOf, useChoosing, useListing } from "./openapi";

export function Method({ of }: { of?: ListedOperation }) {
  const onlyReads = of?.method === "GET" || of?.method === "HEAD";
  const look = onlyReads || !of ? "bg-sunken text-muted" : "bg-amber/12 text-warn";
  return (
    <span className={`w-14 shrink-0 rounded py-0.5 text-center font-mono text-[11px] font-medium ${look}`}>
      {of?.method ?? "…"}
    </span>
  );
}

export function OperationsField({ onChange, input, node }: WidgetProps) {
  const [spec, chosen] = [specOf(node), chosenOf(node)];
  const whole = useChoosing((state) => (state.whole?.excerpt === spec ? state.whole.text : undefined));
  const { data: listing } = useListing(spec);
  return (
    <div role="group" aria-labelledby={input["aria-labelledby"]} className="space-y-2">
      <ul className="divide-y rounded-lg border empty:hidden">
        {chosen.map((name) => {
          const operation = listing?.operations.find((each) => each.name === asToolName(name));
          return (
            <li key={name} className="flex items-center gap-2 py-0.5 pr-0.5 pl-2">
              <Method of={operation} />
              <span className="min-w-0 flex-1 text-xs" title={operation?.summary}>
                <span className="block truncate font-mono">{name}</span>
                {operation?.problem && <span className="text-warn">Left out: {operation.problem}</span>}
              </span>
              <IconButton
                icon="close"
                label={`Remove ${name}`}
                onClick={() => onChange(chosen.filter((each) => each !== name))}
              />
            </li>
          );
        })}
      </ul>
      <Button icon="plan" disabled={!spec} onClick={() => chooseFrom(whole ?? spec)}>
        Choose operations
      </Button>
      {isExcerpt(spec) && !whole && <p className="text-xs text-muted">To add others, drop the whole file again.</p>}
    </div>
  );
}
