import { useState, type ReactNode } from "react";
import { Icon } from "./Icon";

interface Props {
  summary: ReactNode;
  /** A few words on what is inside. */
  note?: string;
  startsOpen?: boolean;
  className?: string;
  summaryClassName?: string;
  children: ReactNode;
}

export function Fold({ summary, note, startsOpen = false, className, summaryClassName = "", children }: Props) {
  const [chosen, setChosen] = useState<boolean>();
  const isOpen = chosen ?? startsOpen;
  // Once it has been open, it closes only by hand.
  if (startsOpen && chosen === undefined) setChosen(true);
  return (
    <div className={className}>
      <button
        type="button"
        aria-expanded={isOpen}
        aria-description={note}
        onClick={() => setChosen(!isOpen)}
        className={`flex w-full items-center gap-2 rounded-lg text-left text-sm ${summaryClassName}`}
      >
        {summary}
        {note && (
          <span aria-hidden className="rounded-full bg-brand/10 px-2 py-0.5 text-xs font-medium text-accent">
            {note}
          </span>
        )}
        <Icon
          name="chevron"
          className={`ml-auto text-[10px] text-muted transition-transform ${isOpen ? "rotate-90" : ""}`}
        />
      </button>
      {isOpen && children}
    </div>
  );
}
