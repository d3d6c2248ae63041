import { Switch as Radix } from "radix-ui";

export function Switch({ className = "", ...rest }: Radix.SwitchProps) {
  return (
    <Radix.Root
      {...rest}
      className={`h-5 w-9 shrink-0 rounded-full bg-edge p-0.5 transition-colors aria-checked:bg-brand ${className}`}
    >
      <Radix.Thumb className="block size-4 rounded-full bg-white shadow transition-transform data-[state=checked]:translate-x-4" />
    </Radix.Root>
  );
}
