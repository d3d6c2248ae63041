import { useNodeTypes } from "../api/queries";
import { fieldsOf } from "../settings/schema";
import { Button } from "../ui/Button";
import { sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { nodeById, titleOf, withConfig } from "./graph";
import { edit, useWorkflow } from "./store";
import { useCheck } from "./useCheck";

const SETTING = "after_outside_text";

/** Stays until the owner has chosen, for each action behind a webhook, between asking and allowing. */
export function WebhookChoice() {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const { warnings } = useCheck();
  return warnings.map((warning) => {
    const node = warning.code === "action_behind_webhook" && nodeById(workflow, warning.node ?? undefined);
    // The check comes a moment after a choice.
    if (!node || node.config?.[SETTING]) return null;
    const title = titleOf(node, types);
    const field = fieldsOf(types.get(node.type)?.config ?? {}).find(({ key }) => key === SETTING);
    const choose = (choice: string) =>
      edit((before) => withConfig(before, node.id, { ...node.config, [SETTING]: choice }));
    return (
      <section
        key={node.id}
        aria-label={`${title} behind a webhook`}
        className="flex min-h-12 flex-wrap items-center justify-end gap-1.5 border-b bg-amber/12 py-1.5 pr-2.5 pl-4 text-sm"
      >
        <p className="flex min-w-0 flex-1 basis-80 items-center gap-2.5 wrap-anywhere">
          <Icon name="pause" className="text-warn" />
          <span>
            <b className="font-semibold">{title}:</b> {sentence(warning.message)}
          </span>
        </p>
        {Object.entries(field?.hint.labels ?? {}).map(([choice, label]) => (
          <Button key={choice} look={choice === "ask" ? "primary" : "plain"} onClick={() => choose(choice)}>
            {label}
          </Button>
        ))}
      </section>
    );
  });
}
