import { useState } from "react";
import type { WidgetProps } from "./schema";

/** As the browser's picker needs it, which is with six digits. */
function sixDigits(color: string): string | undefined {
  const digits = /^#?([0-9a-f]{3}|[0-9a-f]{6})$/i.exec(color.trim())?.[1];
  return digits && `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`;
}

/** While it has the focus, it shows what was typed, so that an emptied field does not fill with the default. */
export function ColorField({ field, value, onChange, input }: WidgetProps) {
  const [typed, setTyped] = useState<string>();
  const color = String(value ?? "");
  return (
    <div className="flex items-center gap-2">
      <input
        type="color"
        aria-label="Pick from a palette"
        className="size-9 shrink-0 cursor-pointer"
        value={sixDigits(color) ?? String(field.default)}
        onChange={({ target }) => onChange(target.value)}
      />
      <input
        {...input}
        className="input font-mono"
        spellCheck={false}
        placeholder={String(field.default)}
        value={typed ?? color}
        onBlur={() => setTyped(undefined)}
        onChange={({ target: { value: text } }) => {
          setTyped(text);
          onChange(text.trim() || undefined);
        }}
      />
    </div>
  );
}
