import type { Remember } from "../api/types";

export const CHOICES = {
  conversation: {
    title: "Allow for this conversation",
    effect: "This tool, and any other of its node, no longer waits because of such text.",
    chosen: "This tool and any other of its node were allowed for the conversation.",
  },
  always: {
    title: "Allow for good",
    effect: "The same, in every conversation. This changes the workflow.",
    chosen: "This tool and any other of its node were allowed for good.",
  },
  read_only: {
    title: "This tool only looks things up",
    effect: "Its calls no longer count as actions. This changes the workflow.",
    chosen: "The tool was marked as one that only looks things up.",
  },
} satisfies Record<Remember, object>;

interface Props {
  choices: Remember[];
  disabled: boolean;
  onChoose: (choice: Remember) => void;
}

/** Ways to approve a call that also settle the later ones. */
export function Choices({ choices, disabled, onChoose }: Props) {
  return (
    <fieldset disabled={disabled} className="min-w-0 space-y-1.5">
      <legend className="text-xs text-muted">Or approve it, and be asked less</legend>
      {choices.map((choice) => (
        <button
          key={choice}
          type="button"
          className="block w-full rounded-lg border bg-panel px-3 py-1.5 text-left transition-colors enabled:hover:bg-sunken disabled:opacity-45"
          onClick={() => onChoose(choice)}
        >
          <span className="block text-sm font-medium">{CHOICES[choice].title}</span>
          <span className="block text-xs text-muted">{CHOICES[choice].effect}</span>
        </button>
      ))}
    </fieldset>
  );
}
