import { useState } from "react";
import { LOOK, say } from "./look";
import { Markdown } from "./Markdown";
import { sendMessage, type Act } from "./server";
import { randomId } from "./visitor";

export const Welcome = () => (
  <>
    <p className="about">
      {LOOK.description} {say("about_the_ai")}
    </p>
    {LOOK.greeting && (
      <article>
        <Markdown text={LOOK.greeting} />
      </article>
    )}
  </>
);

export function Suggestions({ isActing, act }: { isActing: boolean; act: Act }) {
  // A second press after a lost reply does not run it twice.
  const [key] = useState(randomId);
  if (!LOOK.suggestions.length) return null;
  return (
    <div className="suggestions" role="group" aria-label={say("suggestions")}>
      {LOOK.suggestions.map((text, index) => (
        <button key={index} disabled={isActing} onClick={() => act(() => sendMessage({ text }, `${key}-${index}`))}>
          {text}
        </button>
      ))}
    </div>
  );
}
