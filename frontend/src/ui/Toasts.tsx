import { create } from "zustand";
import { IconButton } from "./Button";
import { Icon } from "./Icon";

type Tone = "bad" | "info";

const useToasts = create<{ text: string; tone: Tone }[]>(() => []);
const dismiss = (text: string) => useToasts.setState((all) => all.filter((each) => each.text !== text), true);

export function toast(text: string, tone: Tone = "info") {
  dismiss(text);
  useToasts.setState((all) => [...all.slice(-1), { text, tone }], true);
  setTimeout(() => dismiss(text), tone === "bad" ? 15_000 : 5000);
}

export function Toasts() {
  return (
    <div
      aria-live="polite"
      className="pointer-events-none fixed inset-x-0 top-16 z-50 flex flex-col items-center gap-2"
    >
      {useToasts().map(({ text, tone }) => (
        <div
          key={text}
          className="floating pointer-events-auto flex max-w-lg items-start gap-3 py-1.5 pr-1.5 pl-4 text-sm"
        >
          <Icon
            name={tone === "bad" ? "warning" : "info"}
            className={`mt-2.5 ${tone === "bad" ? "text-bad" : "text-accent"}`}
          />
          <p className="max-h-48 overflow-hidden py-1.5 wrap-anywhere whitespace-pre-line">{text}</p>
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(text)} />
        </div>
      ))}
    </div>
  );
}
