const MAY_REPEAT = "[data-repeats], [role=switch], [aria-expanded]";

/** A double click or a held key presses a button once, also when the first press puts another one in its place. */
export function ignoreRepeatedPresses() {
  function ignore(event: Event) {
    const button = event.target instanceof Element && event.target.closest("button");
    if (!button || button.closest(MAY_REPEAT)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", (event) => event.detail > 1 && ignore(event), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignore(event), { capture: true });
}
