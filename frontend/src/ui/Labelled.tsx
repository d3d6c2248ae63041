import type { ComponentProps, ReactNode } from "react";

export function Labelled({ label, children }: { label: string; children: ReactNode }) {
  return (
    <label className="block space-y-1.5">
      <span className="block text-sm font-medium">{label}</span>
      {children}
    </label>
  );
}

type Props = Omit<ComponentProps<"input">, "onChange"> & { label: string; onChange: (value: string) => void };

export function TextInput({ label, onChange, ...rest }: Props) {
  return (
    <Labelled label={label}>
      <input className="input" onChange={(event) => onChange(event.target.value)} {...rest} />
    </Labelled>
  );
}

export function ActionForm({ onSubmit, children }: { onSubmit: () => void; children: ReactNode }) {
  return (
    <form
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
