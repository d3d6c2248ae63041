import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { ApiError } from "../api/client";
import { useKeysVersion } from "../api/queries";
import type { Config, OfferedTool, WorkflowNode } from "../api/types";
import { useCustomers } from "../chat/customers";
import { Button } from "../ui/Button";
import { Fold } from "../ui/Fold";
import { counted, sentence } from "../ui/format";
import { ActionForm, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { useAttempt } from "../ui/useAttempt";
import { asTested, testTool } from "./listedTools";
import { fieldsOf, type Field } from "./schema";

export const causeOf = (error: Error) =>
  (error as ApiError).problems?.map((problem) => sentence(problem.message)).join("\n") || error.message;

/** Tries a tool node without a model: lists its tools, and lets each be called. */
export function ToolTest({ node }: { node: WorkflowNode }) {
  const test = useAttempt([asTested(node).config ?? {}, useKeysVersion()], () => testTool(node));
  const { data: trial, error } = test;
  return (
    <div role="group" aria-label="Test" className="mb-3 space-y-2 border-t pt-3">
      <div className="flex items-center justify-between gap-4">
        <p className="text-xs text-muted">Try it by itself, with no model.</p>
        <Button icon="play" busy={test.isPending} onClick={() => test.mutate()}>
          Test
        </Button>
      </div>
      {error && <Note tone="bad">{causeOf(error)}</Note>}
      {trial && (
        <Note tone="plain">
          It has {counted(trial.tools.length, "tool")}. Call one to see what the agent would get.
        </Note>
      )}
      {trial?.tools.map((tool) => (
        <Fold
          key={tool.name}
          startsOpen={trial.tools.length === 1}
          summary={<span className="truncate font-mono text-xs font-medium">{tool.name}</span>}
          className="rounded-lg border"
          summaryClassName="h-8 px-2.5"
        >
          <Trial node={node} tool={tool} />
        </Fold>
      ))}
    </div>
  );
}

function argumentsFrom(typed: Record<string, string>, fields: Field[]): Config {
  const given = fields
    .filter(({ key }) => typed[key])
    .map(({ key, type }) => {
      try {
        return [key, type === "string" ? typed[key] : (JSON.parse(typed[key] ?? "") as unknown)];
      } catch {
        return [key, typed[key]]; // The tool says what it needs in its place.
      }
    });
  return Object.fromEntries(given) as Config;
}

function Trial({ node, tool }: { node: WorkflowNode; tool: OfferedTool }) {
  const fields = fieldsOf(tool.parameters);
  const customer = useCustomers((state) => state.last?.sub);
  const [typed, setTyped] = useState<Record<string, string>>({});
  const call = useMutation({
    meta: { showsOwnError: true },
    mutationFn: () => testTool(node, { tool: tool.name, args: argumentsFrom(typed, fields) }),
  });
  return (
    <div className="space-y-3 border-t p-2.5">
      <p className="line-clamp-4 text-xs wrap-anywhere text-muted">{tool.description}</p>
      <ActionForm onSubmit={call.mutate}>
        {fields.map(({ key, description, isRequired }) => (
          <TextInput
            key={key}
            label={key}
            placeholder={description}
            required={isRequired}
            value={typed[key] ?? ""}
            onChange={(text) => setTyped({ ...typed, [key]: text })}
          />
        ))}
        {tool.fixed.length > 0 && (
          <p className="text-xs wrap-anywhere text-muted">
            {customer
              ? `It is called for the made-up customer ${String(customer)}.`
              : "To call it for a customer, first choose “Try it as a customer” in the chat."}
          </p>
        )}
        <Button type="submit" busy={call.isPending}>
          Call it for real
        </Button>
      </ActionForm>
      {(call.error || call.data?.ok === false) && (
        <Note tone="bad">{call.error ? causeOf(call.error) : call.data?.result}</Note>
      )}
      {call.data?.ok && (
        <pre role="status" tabIndex={0} className="code max-h-64 overflow-y-auto">
          {call.data.result}
        </pre>
      )}
    </div>
  );
}
