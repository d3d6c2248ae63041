import { useState } from "react";
import { api, data, randomId } from "../api/client";
import { keysChanged, useCredentials, useKeyKinds } from "../api/queries";
import type { Config, StoredKey } from "../api/types";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { counted, sentence } from "../ui/format";
import { ActionForm, Labelled, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { toast } from "../ui/Toasts";
import { useAttempt } from "../ui/useAttempt";
import { KeyInput } from "./KeyInput";
import { faultInName, freeName, isSharedSecret, nameFromUrl, SIGN_IN, whereItGoes } from "./keys";

interface Props {
  /** Without it, the person chooses. */
  provider?: string;
  /** Where it should go, if not to its provider's own URL. */
  url?: string;
  replacing?: StoredKey;
  /** The settings of the node that sends it, so that it is tested as it will be sent. */
  config?: Config;
  onSaved?: (name: string) => void;
  onClose: () => void;
}

/** Adds a key or replaces one. Either way it is tested first, so a bad key never takes a good one's place. */
export function KeyDialog({ replacing, config, onSaved, onClose, ...given }: Props) {
  const kinds = (useKeyKinds() ?? []).filter((each) => each.provider !== SIGN_IN);
  const stored = useCredentials() ?? [];
  const [provider, setProvider] = useState(replacing?.provider ?? given.provider ?? "openai");
  const [url, setUrl] = useState(given.url ?? "");
  const [typedName, setTypedName] = useState("");
  const [secret, setSecret] = useState("");
  const kind = kinds.find((each) => each.provider === provider);
  const asksForUrl = !replacing && !!kind && !kind.url && provider !== "mcp" && !isSharedSecret(provider);
  // A bot's token starts with its id, so its new token replaces its old one.
  const bot = kind?.key_name === "bot token" && /^\s*(\d{1,18}):/.exec(secret)?.[1];
  const ownName = bot ? `${provider}-${bot}` : freeName((provider === "http" && nameFromUrl(url)) || provider, stored);
  const old = replacing ?? (typedName ? undefined : stored.find((each) => each.name === ownName));
  const sentTo = old ? old.sent_to : url || kind?.url;

  const nameFault = faultInName(typedName.trim(), stored);

  const save = useAttempt([provider, url, secret], async (isTested: boolean) => {
    const body = { provider, base_url: url, secret };
    const params = { path: { name: old?.name ?? (typedName.trim() || ownName) } };
    const test = { body: { ...body, name: old?.name, config } };
    const verdict = isTested ? await data(api.POST("/api/v1/credential-tests", test)) : undefined;
    if (old && verdict && !verdict.works && !isSharedSecret(provider)) throw new Error(verdict.detail);
    const saved = await data(
      old
        ? api.PATCH("/api/v1/credentials/{name}", { params, body: { secret } })
        : api.PUT("/api/v1/credentials/{name}", { params, body }),
    );
    await keysChanged();
    toast(`Saved “${saved.name}”. ${verdict?.detail ?? ""}`);
    onSaved?.(saved.name);
    onClose();
  });

  return (
    <Dialog title={replacing ? `Replace “${replacing.name}”` : `Add a ${keyWord(kind?.key_name)}`} onClose={onClose}>
      <ActionForm onSubmit={() => !nameFault && save.mutate(true)}>
        {!replacing && !given.provider && (
          <Labelled label="What it is for">
            <select
              className="input"
              value={provider}
              onChange={({ target }) => {
                setProvider(target.value);
                setUrl("");
              }}
            >
              {kinds.map((each) => (
                <option key={each.provider} value={each.provider}>
                  {each.title}
                </option>
              ))}
            </select>
          </Labelled>
        )}
        {asksForUrl && <TextInput label="The only URL to send it to" required value={url} onChange={setUrl} />}
        <KeyInput label={sentence(kind?.key_name ?? "key")} required value={secret} onChange={setSecret} />
        {isSharedSecret(provider) && (
          <div className="flex items-center gap-1">
            <Button onClick={() => setSecret(randomId(24))}>Make one up</Button>
            {secret && <CopyButton label="Copy the secret" text={() => secret} />}
            {secret && <span className="text-xs text-muted">Copy it now. It is never shown again.</span>}
          </div>
        )}
        {!replacing && <TextInput label="Name" placeholder={ownName} value={typedName} onChange={setTypedName} />}
        {nameFault && <Note tone="bad">{nameFault}</Note>}
        {(sentTo || !asksForUrl) && (
          <Note tone="plain">
            {whereItGoes(sentTo ?? "", provider)}.{old && " It takes the place of the old one."}
            {!!old?.used_by.length && ` That changes it for ${counted(old.used_by.length, "workflow")}.`}
          </Note>
        )}
        {save.error && <Note tone="bad">{save.error.message}</Note>}
        <div className="flex justify-end gap-2">
          {save.error && save.variables && (
            <Button look="quiet" disabled={!secret || !!nameFault} onClick={() => save.mutate(false)}>
              {old ? "Replace it anyway" : "Save it anyway"}
            </Button>
          )}
          <Button look="primary" type="submit" busy={save.isPending}>
            Test and save
          </Button>
        </div>
      </ActionForm>
    </Dialog>
  );
}

export const keyWord = (keyName = "key") => keyName.split(" ").at(-1);
