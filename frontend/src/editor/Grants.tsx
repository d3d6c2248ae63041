import { create } from "zustand";
import { queryClient } from "../api/queries";
import type { NodeTypes, Workflow } from "../api/types";
import { isUrl } from "../apis/openapi";
import { fieldsOf, valueOf } from "../settings/schema";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { visible } from "../ui/format";
import { titleOf } from "./graph";

interface Grant {
  node: string;
  what: string;
  value: string;
}

const useQuestion = create<{ grants?: Grant[]; answer?: (isAccepted: boolean) => void }>(() => ({}));

/** The server forgives a choice's case and spacing, so no spelling may get past the question. */
const lettersOf = (value: unknown) =>
  String(value)
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z0-9]/g, "");

/** Hidden settings count too: they are one switch away from taking effect. */
function grantsOf(workflow: Workflow, types: NodeTypes): Grant[] {
  return workflow.nodes.flatMap((node) => {
    const config = Object.fromEntries(Object.entries(node.config ?? {}).map(([key, value]) => [key.trim(), value]));
    return fieldsOf(types.get(node.type)?.config ?? {}).flatMap((field) => {
      const value = valueOf(field, config);
      if (!field.hint.grants || !value || (typeof value === "object" && !Object.keys(value).length)) return [];
      const needed = Object.entries(field.hint.grants_when ?? {});
      if (!needed.every(([key, wanted]) => lettersOf(config[key]) === lettersOf(wanted))) return [];
      // A file's text reaches nothing by itself. Its base URL is listed.
      if (field.hint.widget === "openapi_file" && !isUrl(String(value).trim())) return [];
      const shown = value === true ? "" : typeof value === "string" ? value : JSON.stringify(value);
      return { node: titleOf({ ...node, label: "", config: {} }, types), what: field.hint.grants, value: shown };
    });
  });
}

/** Asks before a workflow from elsewhere may run a program or reach into the machine. */
export function confirmGrants(workflow: Workflow): Promise<boolean> {
  const grants = grantsOf(workflow, queryClient.getQueryData(["node-types"]) as NodeTypes);
  return new Promise((answer) => (grants.length ? useQuestion.setState({ grants, answer }) : answer(true)));
}

export function GrantsDialog() {
  const { grants, answer } = useQuestion();
  function close(isAccepted: boolean) {
    useQuestion.setState({}, true);
    answer?.(isAccepted);
  }
  return (
    grants && (
      <Dialog
        title="This workflow reaches into this machine"
        description="Accept it only if you trust where it came from."
        onClose={() => close(false)}
      >
        <ul className="space-y-3 text-sm">
          {grants.map(({ node, what, value }, index) => (
            <li key={index}>
              <b className="font-semibold">{node}:</b> {what}
              {value && <pre className="code mt-1">{visible(value)}</pre>}
            </li>
          ))}
        </ul>
        <div className="flex justify-end gap-2">
          <Button onClick={() => close(false)}>Cancel</Button>
          <Button look="primary" onClick={() => close(true)}>
            Accept
          </Button>
        </div>
      </Dialog>
    )
  );
}
