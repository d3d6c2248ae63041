/** How a long form is divided and searched. */

import type { Config } from "../api/types";
import { isSame } from "../editor/merge";
import { matches } from "../ui/Search";
import { valueOf, type Field } from "./schema";

/** Empty for a setting that is always in view. */
export const groupOf = ({ hint }: Field) => (hint.advanced ? "Advanced" : (hint.group ?? ""));

/** In the order of their settings, but with Advanced last. */
export const groupsOf = (fields: Field[]) =>
  [...new Set(fields.map(groupOf))].filter(Boolean).sort((a, b) => Number(a === "Advanced") - Number(b === "Advanced"));

export const differsFromDefault = (field: Field, config: Config) => !isSame(valueOf(field, config), valueOf(field, {}));

/** For a setting that is hidden, it finds those that bring it out. */
export function fieldsFound(search: string, fields: Field[], shown: Field[]): Field[] {
  const matching = fields.filter((field) =>
    matches([field.title, field.key, field.description, groupOf(field)].join(" "), search),
  );
  const switches = matching.flatMap(({ hint }) => Object.keys({ ...hint.show_when, ...hint.hide_when }));
  return shown.filter((field) => matching.includes(field) || switches.includes(field.key));
}
