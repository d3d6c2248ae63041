import type { ReactNode } from "react";
import { Icon } from "./Icon";

const TONES = {
  plain: { icon: "info", look: "bg-sunken text-muted" },
  good: { icon: "check", look: "bg-good/10 text-good" },
  warn: { icon: "warning", look: "bg-amber/12 text-warn" },
  bad: { icon: "warning", look: "bg-bad/10 text-bad" },
} as const;

export function Note({ tone, children }: { tone: keyof typeof TONES; children: ReactNode }) {
  return (
    <div role="status" className={`flex gap-2.5 rounded-lg px-3 py-2 text-sm ${TONES[tone].look}`}>
      <Icon name={TONES[tone].icon} className="mt-[3px]" />
      <div className="min-w-0 flex-1 wrap-anywhere whitespace-pre-line">{children}</div>
    </div>
  );
}
