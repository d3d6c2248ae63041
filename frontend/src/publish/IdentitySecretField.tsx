import { useMutation } from "@tanstack/react-query";
import { api, data, randomId } from "../api/client";
import { keysChanged, useCredentials } from "../api/queries";
import { useWorkflow } from "../editor/store";
import { KeyField } from "../keys/KeyField";
import { freeName } from "../keys/keys";
import type { WidgetProps } from "../settings/schema";
import { Button } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { Note } from "../ui/Note";
import { ShownOnce, Snippet } from "../ui/Snippet";
import { pageUrl } from "./public";
import { identifying, SIGNING } from "./signing";

const PROVIDER = "identity";

/** Makes or chooses the secret with which a site signs its customers in, and shows how it does that. */
export function IdentitySecretField(props: WidgetProps) {
  const { id } = useWorkflow();
  const stored = useCredentials();
  const name = String(props.value ?? "");
  const make = useMutation({
    gcTime: 0,
    mutationFn: async () => {
      const made = { name: freeName(PROVIDER, stored ?? []), secret: randomId(48) };
      const body = { provider: PROVIDER, secret: made.secret };
      await data(api.PUT("/api/v1/credentials/{name}", { params: { path: { name: made.name } }, body }));
      await keysChanged();
      props.onChange(made.name);
      return made;
    },
  });
  const isMissing = name && stored && !stored.some((each) => each.name === name && each.provider === PROVIDER);
  const snippets = { ...SIGNING, "On the pages of a signed-in customer": identifying(pageUrl(id)) };

  return (
    <div className="space-y-2">
      <KeyField {...props} provider={PROVIDER} none="None, so nobody can sign in" addLabel="Paste your own">
        {(!name || isMissing) && (
          <Button busy={make.isPending} onClick={() => !make.isPending && make.mutate()}>
            Make a secret
          </Button>
        )}
      </KeyField>
      {isMissing && <Note tone="bad">No identity secret has this name, so nobody can sign in. Make a new one.</Note>}
      {make.data?.name === name && (
        <ShownOnce label="For your site's server" text={`DEEPNODE_IDENTITY_SECRET=${make.data.secret}`} />
      )}
      {name && !isMissing && (
        <Fold summary="How your site signs a customer in" summaryClassName="py-1.5 font-medium">
          <div className="space-y-3">
            {Object.entries(snippets).map(([label, text]) => (
              <Snippet key={label} label={label} text={text} />
            ))}
          </div>
        </Fold>
      )}
    </div>
  );
}
