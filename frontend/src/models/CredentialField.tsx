import { useProviders } from "../api/queries";
import { KeyField } from "../keys/KeyField";
import type { WidgetProps } from "../settings/schema";
import { connectionOf, LANGCHAIN } from "./models";
import { TestButton, TestResult, useConnectionTest } from "./TestConnection";

export function CredentialField(props: WidgetProps) {
  const { provider, base_url } = connectionOf(props.node.config);
  const variable = useProviders()?.find((each) => each.name === provider)?.environment_key;
  const test = useConnectionTest(props.node);
  const none = variable && !base_url ? `${variable}, from the environment` : "No key";
  if (provider === LANGCHAIN && !props.value)
    return (
      <div className="space-y-2">
        <p className="text-sm text-muted">None is needed. Its package signs in by itself.</p>
        <TestButton test={test} />
        <TestResult test={test} />
      </div>
    );
  return (
    <div className="space-y-2">
      <KeyField {...props} provider={provider} url={base_url} none={none}>
        <TestButton test={test} />
      </KeyField>
      <TestResult test={test} />
    </div>
  );
}
