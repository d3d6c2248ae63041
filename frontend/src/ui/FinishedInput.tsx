import { useEffect, useEffectEvent, useState, type ChangeEvent, type ComponentProps } from "react";
import { isEnter } from "./enter";

type Props = Omit<ComponentProps<"input">, "value" | "onChange" | "className"> & {
  value: string;
  onFinish: (text: string) => void;
};

/** A control's props, for text whose beginning means something else, as the 1 of 1000 does. It reports when it is left. */
export function useFinished(value: string, onFinish: (text: string) => void) {
  const [typed, setTyped] = useState<string>();

  function finish() {
    if (typed !== undefined && typed !== value) onFinish(typed);
    setTyped(undefined);
  }

  // Escape closes a dialog, and a reload the page, while the focus is still here.
  const finishAbruptly = useEffectEvent(finish);
  useEffect(() => {
    const leave = () => finishAbruptly();
    addEventListener("beforeunload", leave, { capture: true });
    return () => {
      removeEventListener("beforeunload", leave, { capture: true });
      leave();
    };
  }, []);

  return {
    value: typed ?? value,
    onChange: ({ target }: ChangeEvent<{ value: string }>) => setTyped(target.value),
    onBlur: finish,
  };
}

/** One line of such text, which Enter finishes too. */
export function FinishedInput({ value, onFinish, ...rest }: Props) {
  const control = useFinished(value, onFinish);
  return <input {...rest} {...control} className="input" onKeyDown={(event) => isEnter(event) && control.onBlur()} />;
}
