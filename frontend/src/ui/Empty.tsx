import type { ReactNode } from "react";
import { Icon } from "./Icon";
import type { IconName } from "./icons";

export function Empty({
  icon,
  title,
  text,
  children,
}: {
  icon: IconName;
  title: string;
  text: string;
  children?: ReactNode;
}) {
  return (
    <div className="m-auto flex max-w-sm flex-col items-center gap-2 p-8 text-center">
      <span className="mb-1 grid size-11 place-items-center rounded-xl bg-brand/10 text-lg text-accent">
        <Icon name={icon} />
      </span>
      <h2 className="font-semibold">{title}</h2>
      <p className="text-sm text-muted">{text}</p>
      {children && <div className="pointer-events-auto mt-2">{children}</div>}
    </div>
  );
}
