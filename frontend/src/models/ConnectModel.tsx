import { useState } from "react";
import { useCredentials, useProviders } from "../api/queries";
import type { Config, Provider } from "../api/types";
import { KeyInput } from "../keys/KeyInput";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { ActionForm, Labelled, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { LANGCHAIN, whatItOffers } from "./models";
import { useConnecting } from "./useConnecting";

interface Props {
  onChosen: (config: Config) => void;
  onSkip?: () => void;
  onClose: () => void;
}

export function ConnectModel({ onClose, ...actions }: Props) {
  const providers = (useProviders() ?? []).filter((each) => each.name !== LANGCHAIN);
  const credentials = useCredentials() ?? [];
  const [chosen, setChosen] = useState<Provider>();
  const storedFor = (each: Provider) => credentials.find((credential) => credential.provider === each.name)?.name;
  const provider = chosen ?? providers.find((each) => each.environment_key || storedFor(each)) ?? providers[0];
  return (
    <Dialog
      title="Connect a model"
      description="The agent's calls go from this server to the provider."
      onClose={onClose}
    >
      <div role="group" aria-label="Provider" className="grid grid-cols-2 gap-2">
        {providers.map((each) => (
          <button
            key={each.name}
            aria-pressed={each.name === provider?.name}
            onClick={() => setChosen(each)}
            className="flex h-10 items-center justify-between rounded-lg border px-3 text-sm font-medium hover:bg-sunken aria-pressed:border-accent aria-pressed:bg-brand/10"
          >
            {each.title}
            {(each.environment_key || storedFor(each)) && <span className="text-xs text-good">key ready</span>}
          </button>
        ))}
      </div>
      {provider && <Steps key={provider.name} provider={provider} {...actions} />}
    </Dialog>
  );
}

function Steps({ provider, onChosen, onSkip }: Omit<Props, "onClose"> & { provider: Provider }) {
  const [secret, setSecret] = useState("");
  const [address, setAddress] = useState("");
  const [picked, setPicked] = useState<string>();
  const { test, choose } = useConnecting({ secret, address }, onChosen);
  const error = test.error ?? choose.error;
  // A stored key goes only to its own URL.
  const typed = address.trim().replace(/\/+$/, "");
  const stored = useCredentials()?.find(
    (each) => each.provider === provider.name && (!typed || each.sent_to === typed),
  )?.name;
  const known = provider.environment_key ?? stored;
  const models = test.data;
  const model = picked ?? (models?.includes(provider.suggested_model) ? provider.suggested_model : models?.[0]) ?? "";

  function submit() {
    if (models && test.variables) choose.mutate({ connection: test.variables, model });
    else {
      const credential = provider.environment_key || secret ? "" : stored;
      test.mutate({ provider: provider.name, secret, base_url: address, credential });
    }
  }

  return (
    <ActionForm onSubmit={submit}>
      {!models && !provider.needs_key && (
        <TextInput
          label="URL"
          placeholder={provider.url || "http://localhost:8080/v1"}
          value={address}
          onChange={setAddress}
        />
      )}
      {!models && provider.name !== "ollama" && (
        <KeyInput
          label={
            known
              ? `API key (leave empty to use ${known})`
              : provider.needs_key
                ? "API key"
                : "API key, if it needs one"
          }
          required={provider.needs_key && !known}
          value={secret}
          onChange={setSecret}
        />
      )}
      {!models && provider.name !== "ollama" && (address || provider.url) && (
        <p className="text-xs wrap-anywhere text-muted">
          A key is sent to {address || provider.url}, and nowhere else.
        </p>
      )}
      {error && <Note tone="bad">{error.message}</Note>}
      {models && (
        <>
          <Note tone="good">{whatItOffers(models)}</Note>
          <Labelled label="Model">
            {models.length ? (
              <select className="input" autoFocus value={model} onChange={(event) => setPicked(event.target.value)}>
                {models.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            ) : (
              <input
                className="input"
                autoFocus
                required
                value={model}
                onChange={(event) => setPicked(event.target.value)}
              />
            )}
          </Labelled>
        </>
      )}
      <div className="flex justify-end gap-2">
        {onSkip && (
          <Button look="quiet" onClick={onSkip}>
            Later
          </Button>
        )}
        <Button look="primary" type="submit" busy={test.isPending || choose.isPending}>
          {models ? "Use this model" : "Connect"}
        </Button>
      </div>
    </ActionForm>
  );
}
