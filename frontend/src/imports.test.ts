import { posix } from "node:path";
import ts from "typescript";
import { expect, it } from "vitest";

const SOURCES = import.meta.glob<string>(["/src/**/*.{ts,tsx}", "/page/src/**/*.{ts,tsx}"], {
  query: "?raw",
  import: "default",
  eager: true,
});

/** Type imports and dynamic imports count too. */
function importsOf(file: string, sources: Record<string, string>): string[] {
  const specifiers = ts.preProcessFile(sources[file] ?? "").importedFiles.map((each) => each.fileName);
  return specifiers
    .filter((specifier) => specifier.startsWith("."))
    .map((specifier) => posix.join(posix.dirname(file), specifier))
    .flatMap((path) => [path, `${path}.ts`, `${path}.tsx`])
    .filter((path) => path in sources);
}

function cyclesIn(sources: Record<string, string>): string[] {
  const cycles: string[] = [];
  const done = new Set<string>();
  function visit(file: string, trail: string[]) {
    if (trail.includes(file)) {
      cycles.push([...trail.slice(trail.indexOf(file)), file].join(" -> "));
    } else if (!done.has(file)) {
      for (const imported of importsOf(file, sources)) visit(imported, [...trail, file]);
      done.add(file);
    }
  }
  for (const file of Object.keys(sources)) visit(file, []);
  return cycles;
}

it("finds a cycle that runs through a type import", () => {
  const sources = { "/a.ts": 'import { b } from "./b";', "/b.tsx": 'import type { A } from "./a";' };
  expect(cyclesIn(sources)).toEqual(["/a.ts -> /b.tsx -> /a.ts"]);
});

it("finds no import cycle in the canvas or the public page", () => {
  expect(Object.keys(SOURCES)).toContain("/src/main.tsx");
  expect(cyclesIn(SOURCES)).toEqual([]);
});
