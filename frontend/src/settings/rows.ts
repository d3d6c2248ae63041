/** A workflow stores a list's items without ids. Rows have them, so that focus and state move with an item. */

import { useState } from "react";
import { earlierPlaces, isSame } from "../editor/merge";

export interface Row<Item> {
  id: string;
  item: Item;
}

let rowsMade = 0;

export const newRow = <Item>(item: Item): Row<Item> => ({ id: String(++rowsMade), item });

const itemsIn = <Item>(rows: Row<Item>[]) => rows.map((row) => row.item);

/** After a change from elsewhere, such as an undo: equal items keep their rows, and changed ones take those left. */
export function rowsFor<Item>(items: Item[], earlier: Row<Item>[]): Row<Item>[] {
  const places = earlierPlaces(items, itemsIn(earlier));
  return items.map((item, index) => ({ ...(earlier[places[index] ?? -1] ?? newRow(item)), item }));
}

/** The rows for these items, and the way to change them. */
export function useRows<Item>(
  items: Item[],
  onChange: (items: Item[]) => void,
  areSame: (one: Item[], other: Item[]) => boolean = isSame,
) {
  const [rows, setRows] = useState(() => items.map(newRow));
  if (!areSame(itemsIn(rows), items)) setRows(rowsFor(items, rows));

  function change(changed: Row<Item>[]) {
    setRows(changed);
    onChange(itemsIn(changed));
  }
  return [rows, change] as const;
}

/** The names that more than one row has, in the order in which they come again. */
export function repeatedNames(rows: [name: string, value: unknown][]): Set<string> {
  const [seen, repeated] = [new Set<string>(), new Set<string>()];
  for (const [name] of rows) (seen.has(name) ? repeated : seen).add(name);
  return repeated;
}
