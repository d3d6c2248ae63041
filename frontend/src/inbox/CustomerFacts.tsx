import type { Customer } from "../api/types";
import { isMadeUp } from "../chat/customers";
import { OWNER, userInWords } from "../chat/people";
import { Fold } from "../ui/Fold";
import { asText, visible } from "../ui/format";
import { Readable } from "../ui/Readable";

/** These describe the token, and say nothing of the person. */
const OF_THE_TOKEN = ["exp", "iat", "nbf", "jti"];

/** Whether anyone vouches for them, and how they came. A name alone may be one that they chose. */
export function standingOf(user: string, { name, is_verified, is_guest, key_name }: Customer): string {
  if (isMadeUp(user)) return "The owner is trying the agent. Its calls are real.";
  const standing = is_verified ? "Signed in" : is_guest ? "Not signed in" : user === OWNER ? "" : "A member";
  return [standing, name && visible(userInWords(user, key_name))].filter(Boolean).join(" · ");
}

/** What the owner's site or program has vouched for, or what the owner has made up. */
export function CustomerFacts({ user, customer }: { user: string; customer: Customer }) {
  const claims = Object.entries(customer.claims).filter(([name]) => !OF_THE_TOKEN.includes(name));
  if (!claims.length) return null;
  const brief = claims.filter(([name]) => name !== "name").map(([name, value]) => `${name}: ${asText(value)}`);
  return (
    <Fold
      className="shrink-0 border-b"
      summaryClassName="min-h-9 px-4 text-xs outline-offset-[-2px]"
      summary={
        <>
          {isMadeUp(user) ? (
            <b className="shrink-0 font-medium text-warn">Made up</b>
          ) : (
            <b className="shrink-0 font-medium text-good">Verified</b>
          )}{" "}
          <span className="truncate text-muted">{visible(brief.join(" · "))}</span>
        </>
      }
    >
      <div tabIndex={0} className="max-h-48 overflow-y-auto px-4 pb-3 text-sm">
        <Readable value={Object.fromEntries(claims)} />
      </div>
    </Fold>
  );
}
