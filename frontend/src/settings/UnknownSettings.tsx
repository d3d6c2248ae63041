import type { Config } from "../api/types";
import { Note } from "../ui/Note";
import type { Field } from "./schema";

interface Props {
  fields: Field[];
  config: Config;
  onChange: (config: Config, key: string) => void;
}

/** The keys of a file that no field shows, each with a way to remove it. */
export function UnknownSettings({ fields, config, onChange }: Props) {
  const unknown = Object.keys(config).filter(
    (key) => config[key] !== undefined && !fields.some((field) => field.key === key.trim()),
  );
  return unknown.map((key) => (
    <Note key={key} tone="warn">
      There is no setting “{key}”.{" "}
      <button className="font-medium underline" onClick={() => onChange({ ...config, [key]: undefined }, key)}>
        Remove it
      </button>
    </Note>
  ));
}
