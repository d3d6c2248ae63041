import { useState } from "react";
import type { WidgetProps } from "../settings/schema";

const TYPED = "*";

interface Props {
  input: WidgetProps["input"];
  tool: string;
  available: string[];
  onChange: (tool: string) => void;
}

/** One of the agent's tools, or a name or a pattern that is typed. */
export function ToolChoice({ input, tool, available, onChange }: Props) {
  const [wantsToType, setWantsToType] = useState(false);
  const isTyped = wantsToType || (!!tool && !available.includes(tool));
  return (
    <>
      <select
        {...input}
        className="input"
        value={isTyped ? TYPED : tool}
        onChange={({ target: { value } }) => {
          setWantsToType(value === TYPED);
          if (value !== TYPED) onChange(value);
        }}
      >
        <option value="" disabled>
          Choose a tool
        </option>
        {available.map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
        <option value={TYPED}>Type a name or a pattern</option>
      </select>
      {isTyped && (
        <input
          aria-label="Name or pattern"
          aria-describedby={input["aria-describedby"]}
          aria-invalid={input["aria-invalid"]}
          className="input"
          spellCheck={false}
          placeholder="Such as delete_*"
          value={tool}
          onChange={(event) => {
            setWantsToType(true);
            onChange(event.target.value);
          }}
        />
      )}
    </>
  );
}
