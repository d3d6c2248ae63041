import type { ReactNode } from "react";
import { useNodeTypes } from "../api/queries";
import { NodeIcon } from "../ui/Icon";

export const GRID = "mt-3 grid grid-cols-1 gap-3 sm:grid-cols-2 lg:grid-cols-3 2xl:grid-cols-4";

interface Props {
  title: string;
  text?: string;
  showsWholeText?: boolean;
  nodeTypes: string[];
  note?: string;
  /** What its owner should not overlook. */
  flags?: string[];
  onOpen: () => void;
  children?: ReactNode;
}

export function Card({ title, text, showsWholeText, nodeTypes, note, flags = [], onOpen, children }: Props) {
  const types = useNodeTypes();
  const shown = [...new Set(nodeTypes)];
  return (
    <li className="relative">
      <button
        onClick={onOpen}
        className="flex size-full flex-col gap-1.5 rounded-xl border bg-panel p-4 text-left transition hover:border-edge hover:shadow-md"
      >
        <span className="line-clamp-2 w-full pr-8 font-semibold wrap-anywhere" title={title}>
          {title}
        </span>
        <span className={`flex-1 text-sm wrap-anywhere text-muted ${showsWholeText ? "" : "line-clamp-3"}`}>
          {text}
        </span>
        {flags.length > 0 && (
          <span className="flex flex-wrap gap-1">
            {flags.map((flag) => (
              <span key={flag} className="rounded-full bg-amber/12 px-2 py-0.5 text-xs font-medium text-warn">
                {flag}
              </span>
            ))}
          </span>
        )}
        <span className="mt-2 flex min-h-6 w-full flex-wrap items-center gap-1">
          {shown.slice(0, 6).map((type) => (
            <NodeIcon key={type} type={types.get(type)} className="size-6 text-[11px]" />
          ))}
          <span className="ml-auto pl-1 text-xs text-muted">
            {[shown.includes("scripted_model") && "Scripted", note].filter(Boolean).join(" · ")}
          </span>
        </span>
      </button>
      <div className="absolute top-2.5 right-2.5">{children}</div>
    </li>
  );
}
