import { useId, type ReactNode } from "react";
import type { Problem } from "../api/types";
import { sentence } from "../ui/format";
import { Help } from "./Help";
import type { WidgetProps } from "./schema";
import { Suggestion } from "./Suggestion";

/** Which entry of a list or a table is meant, such as "Line 2: ". */
function partOf(setting: string, path: string): string {
  const part = setting.slice(path.length).replace(/\[(\d+)\]/, (_, index: string) => `Line ${Number(index) + 1}`);
  return part.replace(/^\./, "") && `${part.replace(/^\./, "").replace(/\.(\w+)$/, ", $1")}: `;
}

interface Props {
  title: string;
  help?: string;
  path: string;
  problems: Problem[];
  /** Whether the control stands beside its label, as a switch does. */
  isBeside?: boolean;
  /** Whether to say that it differs from its default. */
  isChanged?: boolean;
  children: (input: WidgetProps["input"]) => ReactNode;
}

/** A control with its label and help above it, where a long list cannot push them out of sight, and its problems below. */
export function FieldRow({ title, help, path, problems, isBeside, isChanged, children }: Props) {
  const id = useId();
  const control = children({
    id,
    "aria-labelledby": `${id}-label`,
    "aria-describedby": `${id}-problems ${id}-help`,
    "aria-invalid": problems.some(({ severity }) => severity !== "warning"),
  });
  const heading = (
    <div className="min-w-0 flex-1 space-y-0.5">
      <div className="flex items-baseline gap-2">
        <label id={`${id}-label`} htmlFor={id} className="text-sm font-medium">
          {title}
        </label>
        {isChanged && <span className="text-xs font-medium text-accent">changed</span>}
      </div>
      <Help id={`${id}-help`} text={help} />
    </div>
  );
  return (
    <div className="flex flex-col gap-1.5">
      <div className={isBeside ? "flex items-start gap-4" : "space-y-1.5"}>
        {heading}
        {control}
      </div>
      <div id={`${id}-problems`} className="space-y-1 empty:hidden">
        {problems.map((problem, index) => (
          <p
            key={index}
            className={`text-xs font-medium wrap-anywhere ${problem.severity === "warning" ? "text-warn" : "text-bad"}`}
          >
            {partOf(problem.setting ?? "", path)}
            {sentence(problem.message)}
            <Suggestion problem={problem} />
          </p>
        ))}
      </div>
    </div>
  );
}
