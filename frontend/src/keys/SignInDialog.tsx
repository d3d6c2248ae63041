import { useMutation } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";
import { api, data } from "../api/client";
import { keysChanged, useCredentials } from "../api/queries";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Fold } from "../ui/Fold";
import { ActionForm, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { KeyInput } from "./KeyInput";
import { freeName, nameFromUrl, SIGN_IN } from "./keys";

/** The tab that comes back from a sign-in finds its ticket here, and says so here when it is done. */
export const ticketKey = (state: string) => `deepnode.sign-in.${state}`;
export const SIGNED_IN = "deepnode.signed-in";

export interface SignInOutcome {
  state: string;
  failure?: string;
}

interface Props {
  url: string;
  name?: string;
  onSaved?: (name: string) => void;
  onClose: () => void;
}

export function SignInDialog({ url, name: given, onSaved, onClose }: Props) {
  const stored = useCredentials() ?? [];
  const earlier = stored.find((each) => each.provider === SIGN_IN && each.sent_to === url.trim());
  const [name] = useState(given ?? earlier?.name ?? freeName(nameFromUrl(url) || "mcp", stored));
  const [client, setClient] = useState({ client_id: "", client_secret: "" });
  const [scopes, setScopes] = useState("");
  const [failure, setFailure] = useState<string>();
  const redirect_uri = `${location.origin}/`;
  const begin = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async () => {
      const body = { name, url, redirect_uri, scopes, ...client };
      const begun = await data(api.POST("/api/v1/sign-ins", { body }));
      localStorage.setItem(ticketKey(begun.state), begun.ticket);
      return begun;
    },
  });

  const finish = useEffectEvent(async (outcome: SignInOutcome) => {
    if (outcome.state !== begin.data?.state) return;
    setFailure(outcome.failure);
    if (outcome.failure) return begin.reset();
    await keysChanged();
    onSaved?.(name);
    onClose();
  });
  useEffect(() => {
    const channel = new BroadcastChannel(SIGNED_IN);
    channel.onmessage = (event: MessageEvent<SignInOutcome>) => void finish(event.data);
    return () => channel.close();
  }, []);

  return (
    <Dialog title="Sign in to this server" description={`The sign-in is used only for ${url}.`} onClose={onClose}>
      {begin.data ? (
        <>
          <a
            className="flex h-9 items-center justify-center rounded-lg bg-brand px-3 text-sm font-medium text-white"
            href={begin.data.address}
            target="_blank"
            rel="noreferrer"
          >
            Go on at {new URL(begin.data.address).host}
          </a>
          <p className="text-sm text-muted">It opens in a new tab. This closes by itself once you have signed in.</p>
        </>
      ) : (
        <ActionForm onSubmit={begin.mutate}>
          <Fold summary="Use an app that I have registered" summaryClassName="h-7 text-muted">
            <div className="mt-2 space-y-4">
              <p className="text-xs wrap-anywhere text-muted">Give it the redirect URL {redirect_uri}</p>
              <TextInput
                label="Client ID"
                value={client.client_id}
                onChange={(client_id) => setClient({ ...client, client_id })}
              />
              <KeyInput
                label="Client secret, if it has one"
                value={client.client_secret}
                onChange={(client_secret) => setClient({ ...client, client_secret })}
              />
            </div>
          </Fold>
          <Fold summary="Ask for more scopes" summaryClassName="h-7 text-muted">
            <div className="mt-2">
              <TextInput label="Scopes, with spaces between them" value={scopes} onChange={setScopes} />
            </div>
          </Fold>
          {(begin.error || failure) && <Note tone="bad">{begin.error?.message ?? failure}</Note>}
          <Button look="primary" type="submit" className="w-full" busy={begin.isPending}>
            Begin
          </Button>
        </ActionForm>
      )}
    </Dialog>
  );
}
