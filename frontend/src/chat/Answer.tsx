import { useMutation, useQuery } from "@tanstack/react-query";
import { createContext, useContext, useState, type ReactNode } from "react";
import { api, data } from "../api/client";
import type { Run } from "../api/types";
import { download, isImage, nameOf, type RemoteFile } from "../files/files";
import { Picture } from "../files/Picture";
import { Preview } from "../files/Preview";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Markdown, type Extension } from "../ui/Markdown";
import { OutsideLink } from "../ui/OutsideLink";
import {
  CITATION,
  citedAs,
  fileAt,
  fileLinkedAs,
  remarkCitations,
  sourcesOf,
  wasRetrieved,
  type Cited,
} from "./references";

const FEW_SOURCES = 6;
const NEVER_RETRIEVED = "The agent did not open this link, or find it in a search.";

const Runs = createContext<Run[]>([]);

const EXTENSION: Extension = {
  plugins: [remarkCitations],
  components: {
    a: ({ href = "", children }) => <AnswerLink href={href}>{children}</AnswerLink>,
    img: ({ src = "", alt = "" }) => <AnswerImage src={src} alt={alt} />,
  },
};

/** A run's answer, with what it cites, links to and shows. It may refer to the `earlier` runs of its conversation. */
export function Answer({ run, text = run.view.answer, earlier = [] }: { run: Run; text?: string; earlier?: Run[] }) {
  const sources = sourcesOf(run);
  return (
    <Runs value={[run, ...earlier.toReversed()]}>
      <Markdown text={text} extension={EXTENSION} />
      {sources.length > 0 && (
        <Fold
          summary={counted(sources.length, "source")}
          startsOpen={sources.length <= FEW_SOURCES}
          summaryClassName="w-fit! text-xs font-medium text-muted"
        >
          <ul aria-label="Sources" className="mt-1.5 space-y-1 text-xs">
            {sources.map((each, index) => (
              <li key={index} className="flex gap-2">
                <span className="min-w-5 text-right text-muted tabular-nums">{each.source.number ?? "·"}</span>
                <SourceLink cited={each} className="min-w-0 text-left wrap-anywhere hover:underline">
                  <span className="font-medium">{each.source.title || each.source.url}</span>{" "}
                  <span className="text-muted">{detailsOf(each)}</span>
                </SourceLink>
              </li>
            ))}
          </ul>
        </Fold>
      )}
    </Runs>
  );
}

/** The runs in which to look a source up, with those that are not on the screen if needed. None while they load. */
function useRunsWith(hasSource: (runs: Run[]) => boolean): Run[] | undefined {
  const runs = useContext(Runs);
  const id = runs[0]?.run_id ?? "";
  const remembers = Object.values(runs[0]?.nodes ?? {}).some((node) => node.thread_id);
  const earlier = useQuery({
    queryKey: ["earlier", id],
    queryFn: () => data(api.GET("/api/v1/runs/{id}/earlier", { params: { path: { id } } })),
    enabled: remembers && !hasSource(runs),
    staleTime: Infinity,
    retry: false,
  });
  return earlier.isLoading ? undefined : [...runs, ...(earlier.data ?? []).toReversed()];
}

const detailsOf = ({ source }: Cited) =>
  [source.title && URL.canParse(source.url) && new URL(source.url).host, source.place, source.date]
    .filter(Boolean)
    .join(" · ");

function SourceLink(props: { cited: Cited; className: string; label?: string; children: ReactNode }) {
  const { cited, className, label, children } = props;
  const { source, run, node } = cited;
  const [isOpen, setIsOpen] = useState(false);
  const file = source.path && !source.url ? fileAt([run], source.path, node) : undefined;
  const shared = { className, title: label, "aria-label": label };
  if (!file) {
    const href = /^https?:/.test(source.url) ? source.url : undefined;
    return (
      <a {...shared} href={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    );
  }
  return (
    <>
      <button {...shared} onClick={() => setIsOpen(true)}>
        {children}
      </button>
      {isOpen && <Preview file={file} description={source.place} passage={source} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function Citations({ numbers, children }: { numbers: number[]; children: ReactNode }) {
  const runs = useRunsWith((known) => numbers.every((number) => citedAs(known, number)));
  if (!runs) return children;
  const found = numbers.map((number) => citedAs(runs, number));
  if (!found.some(Boolean)) {
    const hasSearched = runs.slice(0, 1).some((run) => sourcesOf(run).some(({ source }) => source.number));
    return hasSearched && !numbers.includes(0) ? (
      <Doubtful why="No source has this number.">{children}</Doubtful>
    ) : (
      children
    );
  }
  return found.map((cited, index) =>
    cited ? (
      <SourceLink
        key={index}
        cited={cited}
        className="citation"
        label={`Source ${numbers[index]}: ${[cited.source.title || cited.source.url, cited.source.place].filter(Boolean).join(", ")}`}
      >
        {numbers[index]}
      </SourceLink>
    ) : (
      <Doubtful key={index} why="No source has this number.">
        [{numbers[index]}]
      </Doubtful>
    ),
  );
}

const Doubtful = ({ why, children }: { why: string; children: ReactNode }) => (
  <>
    {children}
    <span role="img" aria-label={why} title={why} className="ml-1 inline-block text-[0.8em] text-warn">
      <Icon name="warning" />
    </span>
  </>
);

function FileLink({ file, children }: { file: RemoteFile; children: ReactNode }) {
  const save = useMutation({ mutationFn: () => download(file) });
  return (
    <button
      className="link"
      title={`Download ${nameOf(file.path)}`}
      disabled={save.isPending}
      onClick={() => save.mutate()}
    >
      {children}
    </button>
  );
}

function AnswerLink({ href, children }: { href: string; children: ReactNode }) {
  const runs = useContext(Runs);
  if (href.startsWith(CITATION)) {
    return <Citations numbers={href.slice(CITATION.length).split(",").map(Number)}>{children}</Citations>;
  }
  const file = fileLinkedAs(runs, href);
  if (file) return <FileLink file={file}>{children}</FileLink>;
  const link = <OutsideLink href={href}>{children}</OutsideLink>;
  return /^https?:/.test(href) ? <CheckedLink href={href}>{link}</CheckedLink> : link;
}

function CheckedLink({ href, children }: { href: string; children: ReactNode }) {
  const runs = useRunsWith((known) => wasRetrieved(known, href));
  return runs && !wasRetrieved(runs, href) ? <Doubtful why={NEVER_RETRIEVED}>{children}</Doubtful> : children;
}

function AnswerImage({ src, alt }: { src: string; alt: string }) {
  const file = fileLinkedAs(useContext(Runs), src);
  // Loading an image from elsewhere would tell its host what the model put into the address.
  if (!file || !isImage(file.path)) return <AnswerLink href={src}>[Image: {alt || src}]</AnswerLink>;
  return (
    <Picture file={file} alt={alt || nameOf(file.path)} className="my-2 max-h-[28rem] rounded-lg border bg-white" />
  );
}
