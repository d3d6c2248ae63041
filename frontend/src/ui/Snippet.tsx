import { CopyButton } from "./CopyButton";

/** Quoted for a POSIX shell. */
export const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

export function Snippet({ label, text }: { label: string; text: string }) {
  return (
    <div>
      <div className="flex items-center justify-between">
        <h3 className="heading">{label}</h3>
        <CopyButton label={`Copy: ${label}`} text={() => text} />
      </div>
      <pre aria-label={label} role="group" tabIndex={0} className="code">
        {text}
      </pre>
    </div>
  );
}

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

/** A new secret. It scrolls into view, since whoever misses it cannot get it back. */
export function ShownOnce({ label, text }: { label: string; text: string }) {
  return (
    <div key={text} ref={reveal} className="scroll-my-4">
      <Snippet label={`${label}, shown only this once`} text={text} />
    </div>
  );
}
