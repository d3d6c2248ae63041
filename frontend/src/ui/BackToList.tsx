import type { ComponentProps } from "react";
import { Icon } from "./Icon";

/** A phone shows a list or one of its items, and this leads from the item back. */
export function BackToList({ children, ...link }: ComponentProps<"a">) {
  return (
    <a className="-mb-3 flex h-11 w-fit items-center gap-2 px-4 text-sm font-medium text-accent md:hidden" {...link}>
      <Icon name="back" />
      {children}
    </a>
  );
}
