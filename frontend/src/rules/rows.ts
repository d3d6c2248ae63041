/** A workflow stores rules without ids. Rows have them, so that focus and state move with a rule. */

import type { Config } from "../api/types";
import { isSame } from "../editor/merge";

export interface RuleRow {
  id: string;
  rule: Config;
}

let rowsMade = 0;

export const newRow = (rule: Config): RuleRow => ({ id: String(++rowsMade), rule });

/** After a change from elsewhere, such as an undo: equal rules keep their rows, and changed ones take those left. */
export function rowsFor(rules: Config[], earlier: RuleRow[]): RuleRow[] {
  const unused = [...earlier];
  const unchanged = rules.map((rule) => {
    const place = unused.findIndex((row) => isSame(row.rule, rule));
    return place < 0 ? undefined : unused.splice(place, 1)[0];
  });
  return rules.map((rule, index) => ({ ...(unchanged[index] ?? unused.shift() ?? newRow(rule)), rule }));
}
