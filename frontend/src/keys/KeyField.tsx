import { useState, type ReactNode } from "react";
import { useCredentials, useKeyKinds, useNodeTypes } from "../api/queries";
import type { WidgetProps } from "../settings/schema";
import { Button } from "../ui/Button";
import { Menu } from "../ui/Menu";
import { KeyDialog, keyWord } from "./KeyDialog";
import { SIGN_IN, whereItGoes } from "./keys";
import { SignInDialog } from "./SignInDialog";
import { useKeyActions } from "./useKeyActions";

interface Props extends WidgetProps {
  provider: string;
  /** Where a new key should go, if not to its provider's own URL. */
  url?: string;
  /** What choosing no key means. */
  none?: string;
  canSignIn?: boolean;
  addLabel?: string;
  children?: ReactNode;
}

/** A choice among the stored keys. A name that is not stored stays visible, to be corrected. */
export function KeyField(props: Props) {
  const { value, onChange, input, node, provider, url = "", none, canSignIn, addLabel, children } = props;
  const all = useCredentials() ?? [];
  const word = keyWord(useKeyKinds()?.find((each) => each.provider === provider)?.key_name);
  const name = String(value ?? "");
  const chosen = all.find((each) => each.name === name);
  const fitting = all.filter((each) => each.provider === provider || (canSignIn && each.provider === SIGN_IN));
  const { actions, outcome } = useKeyActions(chosen, () => onChange(undefined), node.config);
  const [dialog, setDialog] = useState<"add" | "sign in">();
  const adding = { url, onSaved: onChange, onClose: () => setDialog(undefined) };

  return (
    <div className="space-y-2">
      <div className="flex gap-1">
        <select {...input} className="input" value={name} onChange={(event) => onChange(event.target.value)}>
          <option value="">{none ?? `No stored ${word}`}</option>
          {[...new Set([...fitting.map((each) => each.name), name])].filter(Boolean).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
        {chosen && <Menu label={`Test, replace or delete this ${word}`} items={actions} />}
      </div>
      {chosen && <p className="text-xs wrap-anywhere text-muted">{whereItGoes(chosen.sent_to, chosen.provider)}.</p>}
      <div className="flex flex-wrap gap-2">
        <Button icon="key" onClick={() => setDialog("add")}>
          {addLabel ?? `Add a ${word}`}
        </Button>
        {canSignIn && <Button onClick={() => setDialog("sign in")}>Sign in</Button>}
        {children}
      </div>
      {outcome}
      {dialog === "add" && <KeyDialog provider={provider} config={node.config} {...adding} />}
      {dialog === "sign in" && <SignInDialog {...adding} />}
    </div>
  );
}

/** The key of a search engine, an API, an MCP server, or the service that the node's type declares. */
export function ServiceKeyField(props: WidgetProps) {
  const { engine, command, base_url, url } = props.node.config ?? {};
  const declared = useNodeTypes().get(props.node.type)?.service;
  const provider = declared ?? (engine === "tavily" ? "tavily" : command ? "mcp" : "http");
  // Only a key with no URL of its own kind takes the node's, and the dialog then shows it in a field.
  const own = provider === "http" ? String(base_url ?? url ?? "") : "";
  return <KeyField {...props} provider={provider} url={own} canSignIn={props.node.type === "mcp_server" && !!own} />;
}
