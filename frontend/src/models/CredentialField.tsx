import { useProviders } from "../api/queries";
import { KeyField } from "../keys/KeyField";
import type { WidgetProps } from "../settings/schema";
import { connectionOf } from "./models";
import { TestButton, TestResult, useConnectionTest } from "./TestConnection";

export function CredentialField(props: WidgetProps) {
  const { provider, base_url } = connectionOf(props.node.config);
  const variable = useProviders()?.find((each) => each.name === provider)?.environment_key;
  const test = useConnectionTest(props.node);
  const none = variable && !base_url ? `${variable}, from the environment` : "No key";
  return (
    <div className="space-y-2">
      <KeyField {...props} provider={provider} url={base_url} none={none}>
        <TestButton test={test} />
      </KeyField>
      <TestResult test={test} />
    </div>
  );
}
