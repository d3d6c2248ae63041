import type { Provider } from "../api/types";
import { Button } from "../ui/Button";

interface Props {
  /** Those with a key in the server's environment. */
  ready: Provider[];
  onTour: () => void;
  onStart: (provider?: Provider) => void;
}

export function Welcome({ ready, onTour, onStart }: Props) {
  return (
    <section className="rounded-2xl border bg-linear-to-br from-brand/12 to-panel to-70% p-5 sm:p-9">
      <h2 className="max-w-xl text-[26px] leading-tight font-semibold tracking-tight">
        Build an agent that plans, writes files and delegates. Then watch it work.
      </h2>
      <p className="mt-3 max-w-xl text-muted">
        {ready.length
          ? `A key is ready in ${ready.map((provider) => provider.environment_key).join(" and ")}. `
          : "You need no key to look around. "}
        The tour runs on a scripted model: its replies are written in advance, and everything else is real.
      </p>
      <div className="mt-6 flex flex-wrap gap-2 max-sm:flex-col">
        {ready.map((provider) => (
          <Button key={provider.name} look="primary" icon="key" className="h-9" onClick={() => onStart(provider)}>
            Start with {provider.title}
          </Button>
        ))}
        <Button look={ready.length ? "plain" : "primary"} icon="play" className="h-9" onClick={onTour}>
          Take the scripted tour
        </Button>
        {!ready.length && (
          <Button icon="key" className="h-9" onClick={() => onStart()}>
            Start with a real model
          </Button>
        )}
      </div>
    </section>
  );
}
