import type { WidgetProps } from "../settings/schema";

interface Props extends Pick<WidgetProps, "value" | "onChange" | "input"> {
  names: string[];
  none: string;
}

/** A choice among stored credentials. A name that is not stored stays visible, to be corrected. */
export function StoredKeys({ value, onChange, input, names, none }: Props) {
  const chosen = String(value ?? "");
  return (
    <select {...input} className="input" value={chosen} onChange={(event) => onChange(event.target.value)}>
      <option value="">{none}</option>
      {[...new Set([...names, chosen])].filter(Boolean).map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
