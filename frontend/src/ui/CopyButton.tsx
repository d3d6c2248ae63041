import { useState } from "react";
import { IconButton } from "./Button";

async function copy(text: string) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // Over plain HTTP from another machine, a browser offers only the old way.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("copy", fill, { once: true, capture: true });
  document.execCommand("copy");
}

export function CopyButton({ label, text, className }: { label: string; text: () => string; className?: string }) {
  const [isCopied, setIsCopied] = useState(false);
  async function onClick() {
    await copy(text());
    setIsCopied(true);
    setTimeout(() => setIsCopied(false), 1500);
  }
  return (
    <IconButton
      icon={isCopied ? "check" : "clipboard"}
      label={isCopied ? "Copied" : label}
      className={className}
      onClick={() => void onClick()}
    />
  );
}
