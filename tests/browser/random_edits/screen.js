// Reads the editor from the DOM alone. `settingsByName` says which settings to look for in each node's form.
(settingsByName) => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const panel = document.querySelector("section[aria-label=Settings]");

  /** Not one that is inside a row of the form. */
  function controlOf(form, title) {
    const isOwn = (label) => label.closest("[role=group][aria-labelledby]") === form.closest("[aria-labelledby]");
    const label = all("label[id]", form).find((each) => each.textContent === title && isOwn(each));
    return label && form.querySelector(`[aria-labelledby="${label.id}"]`);
  }

  function rowIn(row, { kind, parts }) {
    if (kind === "list") return valuesIn(row, parts);
    return Object.fromEntries(all("input, textarea", row).map((cell, at) => [parts[at].title, cell.value]));
  }

  function valueOf(control, setting) {
    if (setting.parts.length) {
      const rows = all(":scope > :has(button[aria-label^=Remove])", control);
      return rows.map((row) => rowIn(row, setting));
    }
    if (setting.kind === "switch") return control.ariaChecked === "true";
    if (setting.kind === "tool") return control.parentElement.querySelector("input")?.value ?? control.value;
    if (setting.kind === "prompt") return control.querySelector(".cm-placeholder") ? "" : control.textContent;
    return control.value;
  }

  const valuesIn = (form, settings) =>
    Object.fromEntries(
      settings.flatMap((setting) => {
        const control = controlOf(form, setting.title);
        return control ? [[setting.title, valueOf(control, setting)]] : [];
      }),
    );

  const nameField = panel?.querySelector("[aria-label='Node name']");
  const name = nameField && (nameField.value || nameField.placeholder);
  return {
    status: document.querySelector("header [role=status]")?.textContent,
    nodes: all(".react-flow__node")
      .filter((node) => node.style.visibility !== "hidden")
      .map((node) => node.ariaLabel),
    wires: all(".react-flow__edge").map((edge) => edge.ariaLabel),
    selected: name ?? null,
    settings: name ? valuesIn(panel, settingsByName[name] ?? []) : null,
  };
};
