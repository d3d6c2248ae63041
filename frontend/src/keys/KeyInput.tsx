import { TextInput } from "../ui/Labelled";

interface Props {
  label: string;
  required?: boolean;
  value: string;
  onChange: (value: string) => void;
}

export function KeyInput(props: Props) {
  return (
    <div className="space-y-1.5">
      <TextInput {...props} className="input font-mono" type="password" autoComplete="new-password" />
      <p className="text-xs text-muted">Stored encrypted on the server, and never shown again.</p>
    </div>
  );
}
