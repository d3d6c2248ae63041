export function saveFile(name: string, content: BlobPart) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function chooseFiles(options: { accept?: string; multiple?: boolean }, onChosen: (files: File[]) => void) {
  const input = Object.assign(document.createElement("input"), { type: "file", ...options });
  input.onchange = () => onChosen([...(input.files ?? [])]);
  input.click();
}

export const chooseWorkflowFile = (onChosen: (file: File) => void) =>
  chooseFiles({ accept: ".json,.yaml,.yml,.zip" }, ([file]) => file && onChosen(file));
