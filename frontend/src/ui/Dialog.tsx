import { Dialog as Base } from "radix-ui";
import { useEffect, useRef, useState, type ReactNode, type SyntheticEvent } from "react";
import { Button, IconButton } from "./Button";

const TEXT_OF_A_FORM = "form :is(textarea, input:not([type=checkbox], [type=radio], [type=search], [type=file]))";

/** A field that has been folded away counts too. */
const hasText = (fields: Set<HTMLInputElement>) => [...fields].some((field) => field.value.trim());

interface Props {
  title: string;
  description?: string;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, description, wide, onClose, children }: Props) {
  const [opener] = useState(() => document.activeElement as HTMLElement | null);
  const typedInto = useRef(new Set<HTMLInputElement>());
  const [isAsking, setIsAsking] = useState(false);

  function noteTyping({ target, currentTarget }: SyntheticEvent) {
    const field = target as HTMLInputElement;
    // React also reports the typing in a dialog that this one has opened.
    if (currentTarget.contains(field) && field.matches(TEXT_OF_A_FORM)) typedInto.current.add(field);
  }

  function leave() {
    if (hasText(typedInto.current)) setIsAsking(true);
    else onClose();
  }

  useEffect(() => {
    const askFirst = (event: Event) => hasText(typedInto.current) && event.preventDefault();
    addEventListener("beforeunload", askFirst);
    return () => removeEventListener("beforeunload", askFirst);
  }, []);

  return (
    <Base.Root open onOpenChange={leave}>
      <Base.Portal>
        <Base.Overlay className="fixed inset-0 z-40 bg-black/45 in-[.dark]:bg-black/65" />
        <Base.Content
          {...(description ? {} : { "aria-describedby": undefined })}
          // A stray click beside it must not throw away what was typed into it.
          onInteractOutside={(event) => document.querySelector("[role=dialog] form") && event.preventDefault()}
          onInput={noteTyping}
          onCloseAutoFocus={() => opener?.focus()}
          className={`floating nokey fixed top-3 left-1/2 z-40 flex max-h-[calc(100dvh-1.5rem)] w-[calc(100vw-1.5rem)] -translate-x-1/2 flex-col outline-none sm:top-[8vh] sm:max-h-[86vh] ${wide ? "max-w-3xl" : "max-w-md"}`}
        >
          <div className="px-5 pt-4 pr-14 pb-3">
            <Base.Title className="text-[15px] font-semibold wrap-anywhere">{title}</Base.Title>
            {description && (
              <Base.Description className="mt-1 text-sm wrap-anywhere text-muted">{description}</Base.Description>
            )}
          </div>
          <div className="space-y-4 overflow-y-auto p-5 pt-1">{children}</div>
          <IconButton
            icon="close"
            label="Close"
            className="absolute top-3 right-3 pointer-coarse:top-2 pointer-coarse:right-2"
            onClick={leave}
          />
          {isAsking && (
            <Confirm
              title="Discard what you typed?"
              description="It has not been saved."
              action="Discard"
              onConfirm={onClose}
              onClose={() => setIsAsking(false)}
            />
          )}
        </Base.Content>
      </Base.Portal>
    </Base.Root>
  );
}

export function Confirm({
  action,
  look = "danger",
  onConfirm,
  children,
  ...dialog
}: Omit<Props, "children"> & {
  action: string;
  look?: "danger" | "primary";
  onConfirm: () => void;
  children?: ReactNode;
}) {
  return (
    <Dialog {...dialog}>
      {children}
      <div className="flex justify-end gap-2">
        <Button onClick={dialog.onClose}>Cancel</Button>
        <Button
          look={look}
          onClick={() => {
            onConfirm();
            dialog.onClose();
          }}
        >
          {action}
        </Button>
      </div>
    </Dialog>
  );
}
