import { useMutation } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { useWorkflow } from "../editor/store";
import { Button } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { formatTime, sentence } from "../ui/format";
import { ActionForm } from "../ui/Labelled";
import { ShownOnce, Snippet } from "../ui/Snippet";
import { Exposure } from "./Exposure";
import { RevokeKey } from "./RevokeKey";
import { snippets } from "./snippets";
import { useAccessKeys, useKeyMaking } from "./useAccessKeys";

const ROLES = {
  member: "A member gets answers with their sources, progress, files and the causes of errors.",
  guest: "A guest gets only answers, questions and linked files, and sees no costs or names of documents.",
};
type Role = keyof typeof ROLES;

export function AccessKeys() {
  const { id: workflow } = useWorkflow();
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("member");
  const [isPersonal, setIsPersonal] = useState(false);
  const rolesId = useId();
  const keys = useAccessKeys(workflow).filter((key) => key.role !== "staff");
  const { make, isMaking, made } = useKeyMaking(workflow, () => {
    setName("");
    setIsPersonal(false);
  });
  const mark = useMutation({
    mutationFn: ({ id, is_personal }: { id: string; is_personal: boolean }) =>
      api.PATCH("/api/v1/keys/{id}", { params: { path: { id } }, body: { is_personal } }),
    onSettled: () => refresh("access-keys"),
  });
  return (
    <>
      <ActionForm onSubmit={() => make({ name, role, is_personal: isPersonal })}>
        <div className="flex gap-2 max-sm:flex-wrap">
          <input
            aria-label="Who the key is for"
            placeholder="Who the key is for, such as Open WebUI"
            className="input"
            maxLength={100}
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
          <select
            aria-label="Role"
            aria-describedby={rolesId}
            className="input w-28 shrink-0 max-sm:grow"
            value={role}
            onChange={({ target }) => setRole(target.value as Role)}
          >
            {Object.keys(ROLES).map((each) => (
              <option key={each} value={each}>
                {sentence(each)}
              </option>
            ))}
          </select>
          <Button look="primary" type="submit" icon="key" disabled={!name.trim()} busy={isMaking}>
            Make a key
          </Button>
        </div>
      </ActionForm>
      <p id={rolesId} className="-mt-2 text-xs whitespace-pre-line text-muted">
        {Object.values(ROLES).join("\n")}
      </p>
      <label className="flex items-start gap-2 text-sm">
        <input
          type="checkbox"
          className="mt-0.5 size-4 shrink-0 accent-brand"
          checked={isPersonal}
          onChange={() => setIsPersonal(!isPersonal)}
        />
        <span>
          Only one person uses this key{" "}
          <span className="block text-xs text-muted">
            The agent then keeps memory files even when a message names no user.
          </span>
        </span>
      </label>
      {made && <ShownOnce label="Your new key" text={made.key} />}
      {keys.length > 0 && (
        <ul aria-label="Access keys" className="max-h-48 divide-y overflow-y-auto rounded-lg border text-sm">
          {keys.map((key) => (
            <li key={key.id} className="flex flex-wrap items-center gap-x-3 py-1.5 pr-1.5 pl-3">
              <span className="flex-1 truncate py-1 font-medium max-sm:basis-3/5">{key.name}</span>
              <span className="text-xs text-muted max-sm:pr-3">{formatTime(key.created_at)}</span>
              <span className="rounded-full bg-sunken px-2 py-0.5 text-xs font-medium">{sentence(key.role)}</span>
              <label className="flex items-center gap-1.5 py-2 text-xs max-sm:flex-1">
                <input
                  type="checkbox"
                  className="accent-brand"
                  aria-label={`One person uses ${key.name}`}
                  checked={key.is_personal}
                  onChange={() => mark.mutate({ id: key.id, is_personal: !key.is_personal })}
                />
                One person
              </label>
              <RevokeKey
                id={key.id}
                name={key.name}
                effect="It stops working at once. Its runs stop, and a new key cannot continue its conversations."
              />
            </li>
          ))}
        </ul>
      )}
      <Exposure who="Whoever has a key" mayBeMembers />
      <Fold summary="How a program connects" startsOpen={!!made} summaryClassName="py-1.5 font-medium">
        <div className="space-y-3">
          {Object.entries(snippets(workflow, made?.key ?? "YOUR_KEY")).map(([label, text]) => (
            <Snippet key={label} label={label} text={text} />
          ))}
        </div>
      </Fold>
    </>
  );
}
