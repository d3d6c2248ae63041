/** What an answer's citations, links and images refer to. `runs` has its own run first, and then the earlier ones. */

import type { Run, Source } from "../api/types";
import { fileOfRun, fileOn, nameOf, type RemoteFile } from "../files/files";
import { linkedFile, pathOf } from "../files/links";

export interface Cited {
  source: Source;
  run: Run;
  node: string;
}

interface Tree {
  type: string;
  value?: string;
  url?: string;
  children?: Tree[];
}

export const CITATION = "#source-";
// Such as [1] and [2, 3].
const NUMBERS = /(\[\d{1,4}(?:, ?\d{1,4})*\])/;

export const sourcesOf = (run: Run): Cited[] =>
  Object.entries(run.nodes).flatMap(([node, { sources }]) => sources.map((source) => ({ source, run, node })));

export const citedAs = (runs: Run[], number: number) =>
  runs.flatMap((run) => sourcesOf(run).reverse()).find(({ source }) => source.number === number);

/** Without what does not change the page: the scheme, www, a last slash and the fragment. */
function pageOf(url: string): string {
  const parsed = URL.canParse(url) && new URL(url);
  return parsed ? parsed.host.replace(/^www\./, "") + parsed.pathname.replace(/\/$/, "") + parsed.search : url;
}

export const wasRetrieved = (runs: Run[], url: string) =>
  runs.flatMap(sourcesOf).some(({ source }) => source.url && pageOf(source.url) === pageOf(url));

/** The run's own copy. What a run never hands over, such as a knowledge node's document, opens as it is kept now. */
export function fileLinkedAs(runs: Run[], target: string): RemoteFile | undefined {
  const [own] = runs;
  const shared = own && linkedFile(own.view.files, target);
  if (shared) return fileOfRun(own.run_id, shared.path, shared.node);
  const path = pathOf(target);
  return path ? fileAt(runs, path) : undefined;
}

/** A file as a run handed it over, or else as it is kept now. */
export function fileAt(runs: Run[], path: string, agent?: string): RemoteFile | undefined {
  const [own] = runs;
  if (!own) return undefined;
  const workflow = own.workflow_id;
  const [, node, inside] = /^\/knowledge\/([^/]+)(\/.+)/.exec(path) ?? [];
  if (node && inside) return fileOn({ workflow, node }, inside);
  for (const run of runs) {
    for (const [id, { files }] of Object.entries(run.nodes).reverse()) {
      const written = files.find((file) => file.path.normalize() === path);
      if (written) return fileOfRun(run.run_id, written.path, id);
    }
  }
  const keeper = agent ?? Object.keys(own.nodes).findLast((id) => own.nodes[id]?.usage.llm_calls);
  const attached = own.attachments.find((file) => `/uploads/${nameOf(file.path).normalize()}` === path);
  if (attached && !(keeper && own.nodes[keeper]?.thread_id)) return fileOfRun(own.run_id, attached.path);
  return keeper ? fileOn({ workflow, node: keeper, user: own.user, chat: own.chat }, path) : undefined;
}

/** Turns each citation into a link. */
export const remarkCitations = () =>
  function mark(tree: Tree) {
    tree.children &&= tree.children.flatMap((child): Tree[] => {
      if (!child.type.startsWith("link")) mark(child);
      if (child.type !== "text" || !child.value) return [child];
      return child.value.split(NUMBERS).flatMap((part, index): Tree[] => {
        if (index % 2 === 0) return [{ type: "text", value: part }];
        return [
          { type: "link", url: CITATION + part.match(/\d+/g)?.join(), children: [{ type: "text", value: part }] },
        ];
      });
    });
  };
