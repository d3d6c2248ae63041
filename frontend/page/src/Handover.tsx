import { say } from "./look";
import { ask, type Act, type Conversation } from "./server";

/** Says that a person has been asked for or has the conversation, or else offers to ask for one. */
export function Handover({ conversation, isActing, act }: { conversation: Conversation; isActing: boolean; act: Act }) {
  if (conversation.is_with_person) {
    return (
      <p role="status" className="handover">
        {say(conversation.has_person_replied ? "person_has_it" : "person_is_asked")}
      </p>
    );
  }
  return (
    conversation.can_ask_for_person && (
      <button className="link ask" disabled={isActing} onClick={() => act(() => ask("handover", { method: "POST" }))}>
        {say("ask_for_person")}
      </button>
    )
  );
}
