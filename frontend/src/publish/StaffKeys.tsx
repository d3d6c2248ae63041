import { useState } from "react";
import { signInLink } from "../api/token";
import { useWorkflow } from "../editor/store";
import { Button } from "../ui/Button";
import { formatTime } from "../ui/format";
import { ActionForm } from "../ui/Labelled";
import { ShownOnce } from "../ui/Snippet";
import { RevokeKey } from "./RevokeKey";
import { useAccessKeys, useKeyMaking } from "./useAccessKeys";

export function StaffKeys() {
  const { id: workflow } = useWorkflow();
  const [name, setName] = useState("");
  const keys = useAccessKeys(workflow).filter(({ role }) => role === "staff");
  const { make, isMaking, made } = useKeyMaking(workflow, () => setName(""));
  return (
    <>
      <p className="text-sm text-muted">
        Staff sign in to this workflow's Inbox, on a phone too. They read all its conversations, yours included, reply
        to customers, and approve or reject calls. They cannot edit anything, or see another workflow.
      </p>
      <ActionForm onSubmit={() => make({ name, role: "staff", is_personal: false })}>
        <div className="flex gap-2 max-sm:flex-col">
          <input
            aria-label="Your colleague's name"
            placeholder="Their name, which customers see on a reply"
            className="input"
            maxLength={100}
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
          <Button look="primary" type="submit" icon="user" disabled={!name.trim()} busy={isMaking}>
            Make a sign-in link
          </Button>
        </div>
      </ActionForm>
      {made && <ShownOnce label="Their sign-in link" text={signInLink(made.key)} />}
      {keys.length > 0 && (
        <ul aria-label="Staff" className="max-h-48 divide-y overflow-y-auto rounded-lg border text-sm">
          {keys.map(({ id, name, created_at }) => (
            <li key={id} className="flex items-center gap-3 py-1.5 pr-1.5 pl-3">
              <span className="min-w-0 flex-1 truncate font-medium">{name}</span>
              <span className="text-xs text-muted">{formatTime(created_at)}</span>
              <RevokeKey id={id} name={name} effect="They are signed out at once. Their replies and decisions stay." />
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
