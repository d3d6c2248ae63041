import type { ComponentProps } from "react";
import { Icon } from "./Icon";

type Props = Omit<ComponentProps<"input">, "onChange"> & { label: string; onChange: (value: string) => void };

export function Search({ label, onChange, className = "", ...rest }: Props) {
  return (
    <div className={`relative min-w-0 ${className}`}>
      <Icon name="search" className="absolute top-1/2 left-2.5 -translate-y-1/2 text-xs text-muted" />
      <input
        type="search"
        className="input pl-7"
        maxLength={200}
        aria-label={label}
        placeholder={label}
        {...rest}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}

const folded = (text: string) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

/** Whether the text has each word, whatever its case and accents. */
export const matches = (text: string, search: string) =>
  folded(search)
    .split(/\s+/)
    .every((word) => folded(text).includes(word));
