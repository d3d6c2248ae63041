import type { KeyboardEvent } from "react";

// Safari ends the composition before it reports the key, and then only this code tells whose key it was.
const TAKEN_BY_INPUT_METHOD = 229;

/** False for the Enter that confirms a Japanese or Chinese word. */
export const isEnter = ({ key, nativeEvent }: KeyboardEvent) =>
  key === "Enter" && !nativeEvent.isComposing && nativeEvent.keyCode !== TAKEN_BY_INPUT_METHOD;
