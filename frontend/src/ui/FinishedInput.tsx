import { useEffect, useEffectEvent, useState, type ComponentProps } from "react";
import { isEnter } from "./enter";

type Props = Omit<ComponentProps<"input">, "value" | "onChange" | "className"> & {
  value: string;
  onFinish: (text: string) => void;
};

/** For text whose beginning means something else, as the 1 of 1000 does. It reports on Enter, or when it is left. */
export function FinishedInput({ value, onFinish, ...rest }: Props) {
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

  return (
    <input
      {...rest}
      className="input"
      value={typed ?? value}
      onChange={({ target }) => setTyped(target.value)}
      onKeyDown={(event) => isEnter(event) && finish()}
      onBlur={finish}
    />
  );
}
