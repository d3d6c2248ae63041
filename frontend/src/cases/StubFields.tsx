import type { Case } from "./cases";
import { named, type Pair } from "./checks";
import { Rows, textOf } from "./Rows";
import { UnknownTool } from "./UnknownTool";

const ERROR = "$error";

/** A row for each result. A tool's rows answer its calls in order. */
export const stubRows = (stubs: Case["stubs"]): Pair[] =>
  Object.entries(stubs ?? {}).flatMap(([tool, given]) =>
    (Array.isArray(given) ? given : [given]).map((result): Pair => [tool, result]),
  );

export function stubsOf(rows: Pair[]): Case["stubs"] {
  const stubs = new Map<string, unknown[]>();
  for (const [tool, result] of named(rows, "stub")) stubs.set(tool, [...(stubs.get(tool) ?? []), result]);
  return Object.fromEntries(stubs);
}

const isError = (result: unknown): result is { [ERROR]: unknown } =>
  typeof result === "object" && result !== null && Object.keys(result).join() === ERROR;

export function StubFields({
  rows,
  tools,
  onChange,
}: {
  rows: Pair[];
  tools: string;
  onChange: (rows: Pair[]) => void;
}) {
  return (
    <Rows<Pair> noun="stub" rows={rows} blank={["", ""]} onChange={onChange}>
      {([tool, result], change) => {
        const fails = isError(result);
        const text = textOf(fails ? result[ERROR] : result);
        const set = (typed: string, asError: boolean) => change([tool, asError ? { [ERROR]: typed } : typed]);
        return (
          <div className="grid items-start gap-2 sm:grid-cols-[14rem_1fr]">
            <div className="space-y-1.5">
              <input
                aria-label="Tool"
                placeholder="A tool's name"
                className="input font-mono"
                list={tools}
                value={tool}
                onChange={({ target }) => change([target.value, result])}
              />
              <UnknownTool name={tool} />
              <label className="flex items-center gap-2 text-xs text-muted">
                <input type="checkbox" className="accent-brand" checked={fails} onChange={() => set(text, !fails)} />
                The call fails
              </label>
            </div>
            <textarea
              aria-label="Result"
              placeholder="What it returns"
              className="input field-sizing-content max-h-40 resize-none font-mono text-xs"
              value={text}
              onChange={({ target }) => set(target.value, fails)}
            />
          </div>
        );
      }}
    </Rows>
  );
}
