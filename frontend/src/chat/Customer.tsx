import { useState } from "react";
import { parse, stringify } from "yaml";
import type { Config } from "../api/types";
import { isConfig } from "../settings/schema";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { ActionForm, Labelled, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { claimsOf, rememberCustomer, useCustomers, userFor } from "./customers";

export function CustomerBar({ user, onLeave }: { user: string; onLeave: () => void }) {
  const { sub, name } = claimsOf(user);
  return (
    <div className="flex items-center gap-2 border-b bg-brand/10 py-1 pr-2 pl-4 text-xs">
      <Icon name="user" className="text-accent" />
      <p className="min-w-0 flex-1 wrap-anywhere">
        Trying it as{" "}
        <b className="font-semibold">
          {sub ? [name, sub].filter(Boolean).join(", ") : "a visitor who is not signed in"}
        </b>
      </p>
      <Button className="text-xs" onClick={onLeave}>
        Be myself again
      </Button>
    </div>
  );
}

function readClaims(text: string): Config | undefined {
  try {
    const read: unknown = parse(text) ?? {};
    return isConfig(read) ? read : undefined;
  } catch {
    return undefined;
  }
}

export function CustomerDialog({ onChoose, onClose }: { onChoose: (user: string) => void; onClose: () => void }) {
  const [typed, setTyped] = useState(() => {
    const { sub = "", name = "", email = "", ...others } = useCustomers.getState().last ?? {};
    const more = Object.keys(others).length ? stringify(others) : "";
    return { sub: String(sub), name: String(name), email: String(email), more };
  });
  const [isWrong, setIsWrong] = useState(false);

  function start() {
    const { more, ...named } = typed;
    const others = readClaims(more);
    setIsWrong(!others);
    if (!others) return;
    const given = Object.entries(named).flatMap(([name, text]) => (text.trim() ? [[name, text.trim()] as const] : []));
    const claims = { ...others, ...Object.fromEntries(given) };
    rememberCustomer(claims);
    onChoose(userFor(claims));
  }

  return (
    <Dialog
      title="Try it as a customer"
      description="The agent treats you as a guest with this sign-in. Its tools make real calls, so use a test account."
      onClose={onClose}
    >
      <ActionForm onSubmit={start}>
        <TextInput
          label="Customer's id"
          required
          autoFocus
          maxLength={150}
          placeholder="As your API knows them"
          value={typed.sub}
          onChange={(sub) => setTyped({ ...typed, sub })}
        />
        <div className="grid grid-cols-2 gap-3">
          <TextInput label="Name" value={typed.name} onChange={(name) => setTyped({ ...typed, name })} />
          <TextInput label="Email" value={typed.email} onChange={(email) => setTyped({ ...typed, email })} />
        </div>
        <Labelled label="Other claims">
          <textarea
            className="input block field-sizing-content min-h-16 font-mono text-xs"
            spellCheck={false}
            placeholder="plan: gold"
            value={typed.more}
            onChange={({ target }) => setTyped({ ...typed, more: target.value })}
          />
        </Labelled>
        {isWrong && <Note tone="bad">Write one claim on each line, such as plan: gold.</Note>}
        <div className="flex flex-wrap justify-end gap-2">
          <Button onClick={() => onChoose(userFor({}))}>Try it signed out</Button>
          <Button type="submit" look="primary">
            Try it signed in
          </Button>
        </div>
      </ActionForm>
    </Dialog>
  );
}
