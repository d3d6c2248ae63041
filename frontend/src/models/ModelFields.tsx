import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { listModels, useProviders } from "../api/queries";
import { sourcesOf, withConfig } from "../editor/graph";
import { edit, useWorkflow } from "../editor/store";
import type { WidgetProps } from "../settings/schema";
import { connectionOf, LANGCHAIN } from "./models";

/** A model's name, with the provider's own list to choose from. */
export function ModelField({ value, onChange, input, node }: WidgetProps) {
  const workflow = useWorkflow();
  const source = [node, ...sourcesOf(workflow, node.id, "llm")].find((each) => each.type === "ai_model");
  const connection = connectionOf(source?.config);
  // The provider is asked only when someone comes to choose, not for each letter of an address.
  const [hasFocus, setHasFocus] = useState(false);
  const models = useQuery({
    queryKey: ["models", connection],
    queryFn: () => listModels(connection),
    enabled: hasFocus && !!source && connection.provider !== LANGCHAIN,
    staleTime: 300_000,
  });
  return (
    <>
      <input
        {...input}
        className="input"
        list={`${input.id}-models`}
        autoComplete="off"
        spellCheck={false}
        placeholder={connection.provider === LANGCHAIN ? "provider:name" : "Type or choose a model"}
        value={String(value ?? "")}
        onFocus={() => setHasFocus(true)}
        onBlur={() => setHasFocus(false)}
        onChange={(event) => onChange(event.target.value)}
      />
      <datalist id={`${input.id}-models`}>
        {models.data?.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

export function ProviderField({ value, input, node }: WidgetProps) {
  const providers = useProviders() ?? [];
  function choose(name: string) {
    // A key, an address and a model's name all belong to one provider.
    const model = providers.find((each) => each.name === name)?.suggested_model;
    const unread = name === LANGCHAIN ? { headers: undefined, thinking: undefined } : {};
    const config = { ...node.config, ...unread, provider: name, model, credential: undefined, base_url: undefined };
    edit((workflow) => withConfig(workflow, node.id, config));
  }
  return (
    <select {...input} className="input" value={String(value)} onChange={(event) => choose(event.target.value)}>
      {providers.map((each) => (
        <option key={each.name} value={each.name}>
          {each.title}
        </option>
      ))}
    </select>
  );
}
