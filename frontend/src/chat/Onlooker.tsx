import { useUserName } from "../publish/useAccessKeys";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";

interface Props {
  user: string;
  isWritingAsUser: boolean;
  /** A guest's words are never put into their mouth, so for them it is left out. */
  onWriteAsUser?: (isOn: boolean) => void;
  onLeave: () => void;
}

/** In another user's conversation, what is typed is a reply from a person, unless the owner chooses otherwise. */
export function Onlooker({ user, isWritingAsUser, onWriteAsUser, onLeave }: Props) {
  const name = <b className="font-semibold wrap-anywhere">{useUserName()(user)}</b>;
  return (
    <Note tone={isWritingAsUser ? "warn" : "plain"}>
      {isWritingAsUser ? (
        <p>You are writing as {name}. They may see it, and the agent takes it for their words.</p>
      ) : (
        <p>This conversation belongs to {name}.</p>
      )}
      <div className="mt-2 flex flex-wrap gap-2">
        <Button onClick={onLeave}>Start my own</Button>
        {onWriteAsUser && (
          <Button look="quiet" onClick={() => onWriteAsUser(!isWritingAsUser)}>
            {isWritingAsUser ? "Reply as a person" : "Write as this user"}
          </Button>
        )}
      </div>
    </Note>
  );
}
