import type { ComponentProps } from "react";
import { Icon } from "./Icon";
import type { IconName } from "./icons";

const LOOKS = {
  primary: "bg-brand text-white enabled:hover:bg-[#6d28d9]",
  plain: "border bg-panel enabled:hover:bg-sunken",
  quiet: "text-muted enabled:hover:bg-sunken enabled:hover:text-ink",
  danger: "bg-[#b91c1c] text-white enabled:hover:bg-[#991b1b]",
};

interface Props extends ComponentProps<"button"> {
  look?: keyof typeof LOOKS;
  icon?: IconName;
  busy?: boolean;
}

export function Button({ look = "plain", icon, busy, className = "", children, disabled, ...rest }: Props) {
  return (
    <button
      type="button"
      disabled={disabled || busy}
      className={`inline-flex h-8 shrink-0 items-center justify-center gap-2 rounded-lg text-sm font-medium whitespace-nowrap transition-colors disabled:opacity-45 pointer-coarse:min-h-10 ${children ? "px-3" : "w-8 pointer-coarse:w-10"} ${LOOKS[look]} ${className}`}
      {...rest}
    >
      {(busy || icon) && <Icon name={busy || !icon ? "spinner" : icon} />}
      {children}
    </button>
  );
}

export function IconButton({ label, look = "quiet", ...rest }: Props & { icon: IconName; label: string }) {
  return <Button look={look} aria-label={label} title={label} {...rest} />;
}
