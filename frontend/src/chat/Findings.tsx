import { useContext } from "react";
import { Icon } from "../ui/Icon";
import type { IconName } from "../ui/icons";
import { DecidedCard, DecisionsContext } from "./ApprovalCard";
import { Bubble } from "./Asked";
import { AnsweredCard } from "./QuestionCard";
import type { EventOf, Finding } from "./timeline";
import { OutsideLink } from "../ui/OutsideLink";

const EFFORTS = { DIRECT: "Direct answer", TOOL: "One round of tools", DEEP_RESEARCH: "Deep research" };

function Line({ icon, children }: { icon: IconName; children: React.ReactNode }) {
  return (
    <div className="flex gap-2 text-xs wrap-anywhere text-muted [&_b]:font-semibold [&_b]:text-ink">
      <Icon name={icon} className="mt-0.5 text-accent" />
      <div>{children}</div>
    </div>
  );
}

/** The effort that triage chose, a reflection, a skill that was loaded, a later message, or what a person was asked. */
export function FindingView({ event }: { event: Finding }) {
  const decisions = useContext(DecisionsContext);
  switch (event.type) {
    case "triage":
      return (
        <Line icon="tidy">
          <b>{EFFORTS[event.effort]}</b>
          {event.is_default ? ", by default" : ", chosen by triage"}
          {event.effort !== "DIRECT" && ` · ${event.breadth} results a search`}
        </Line>
      );
    case "reflection":
      return (
        <Line icon="brain">
          <p>
            <b>Known:</b> {event.known}
          </p>
          <p>
            <b>Missing:</b> {event.missing}
          </p>
        </Line>
      );
    case "skill":
      return (
        <Line icon="scroll">
          Loaded the skill <b>{event.name}</b>
        </Line>
      );
    case "message":
      return <Bubble text={event.text || "Attachment"} className="ml-auto w-fit max-w-[90%]" />;
    case "question": {
      const decision = decisions.find((each) => each.approval_id === event.question.id);
      return decision && <AnsweredCard question={event.question} decision={decision} />;
    }
    case "approval": {
      const decision = decisions.find((each) => each.approval_id === event.approval.id);
      return decision ? (
        <DecidedCard approval={event.approval} decision={decision} />
      ) : (
        <Line icon="pause">
          {event.approval.approver === "owner" ? "Asked the owner" : "Asked you"} about <b>{event.approval.tool}</b>
        </Line>
      );
    }
  }
}

export function gradingSummary(gradings: EventOf<"grading">[]): string {
  const count = (part: "kept" | "dropped") => gradings.reduce((sum, grading) => sum + grading[part].length, 0);
  if (gradings.every((grading) => grading.verdict === "ungraded")) return "ungraded";
  return count("kept") ? `${count("kept")} kept, ${count("dropped")} dropped` : "nothing relevant";
}

export function GradedSources({ grading }: { grading: EventOf<"grading"> }) {
  return (
    <div className="text-xs wrap-anywhere">
      <p className="mb-1 text-muted">
        “{grading.query}”: {grading.verdict}
      </p>
      <ul className="space-y-1 [&_a]:underline">
        {(["kept", "dropped"] as const).flatMap((part) =>
          grading[part].map((source, index) => (
            <li key={`${part}${index}`} className={`flex gap-2 ${part === "kept" ? "" : "text-muted"}`}>
              <span role="img" aria-label={part} className="mt-0.5">
                <Icon name={part === "kept" ? "check" : "close"} className={part === "kept" ? "text-good" : ""} />
              </span>
              <OutsideLink href={source.url}>{source.title || source.text}</OutsideLink>
            </li>
          )),
        )}
      </ul>
    </div>
  );
}
