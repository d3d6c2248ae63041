import { useUserName } from "../publish/useAccessKeys";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";

interface Props {
  user: string;
  isWriting: boolean;
  onWrite: () => void;
  onLeave: () => void;
}

/** In another user's conversation, a message counts as theirs, so it is never sent by mistake. */
export function Onlooker({ user, isWriting, onWrite, onLeave }: Props) {
  const name = <b className="font-semibold wrap-anywhere">{useUserName()(user)}</b>;
  return (
    <Note tone={isWriting ? "warn" : "plain"}>
      {isWriting ? (
        <p>You are writing as {name}. They may see it, and the agent takes it for their words.</p>
      ) : (
        <p>This conversation belongs to {name}.</p>
      )}
      <div className="mt-2 flex flex-wrap gap-2">
        <Button onClick={onLeave}>Start my own</Button>
        {!isWriting && (
          <Button look="quiet" onClick={onWrite}>
            Write as this user
          </Button>
        )}
      </div>
    </Note>
  );
}
