interface Props {
  label: string;
  required?: boolean;
  value: string;
  onChange: (value: string) => void;
}

export function KeyInput({ label, required, value, onChange }: Props) {
  return (
    <div className="space-y-1.5">
      <label className="block space-y-1.5">
        <span className="block text-sm font-medium">{label}</span>
        <input
          className="input font-mono"
          type="password"
          autoComplete="new-password"
          required={required}
          value={value}
          onChange={(event) => onChange(event.target.value)}
        />
      </label>
      <p className="text-xs text-muted">Stored encrypted on the server, and never shown again.</p>
    </div>
  );
}
