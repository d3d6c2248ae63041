import type { Config, Problem } from "../api/types";
import { nodeById, withConfig } from "../editor/graph";
import { edit } from "../editor/store";

/** A copy with the value at a path such as `subagents`, `0`, `model`. */
function withValue(holder: unknown, [step, ...rest]: string[], value: unknown): unknown {
  if (step === undefined) return value;
  if (Array.isArray(holder))
    return holder.map((item, at) => (String(at) === step ? withValue(item, rest, value) : item));
  return { ...(holder as Config), [step]: withValue((holder as Config | undefined)?.[step], rest, value) };
}

function accept({ node, setting, suggestion }: Problem) {
  edit((workflow) => {
    const found = nodeById(workflow, node ?? undefined);
    const path = setting?.match(/\w+/g);
    return found && path
      ? withConfig(workflow, found.id, withValue(found.config, path, suggestion) as Config)
      : workflow;
  });
}

export function Suggestion({ problem }: { problem: Problem }) {
  return (
    problem.suggestion && (
      <button className="mt-1 block font-semibold underline" onClick={() => accept(problem)}>
        Switch to {problem.suggestion}
      </button>
    )
  );
}
