import { create } from "zustand";
import { IconButton } from "./Button";

const KEY = "deepnode.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const useIsDark = create(() => false);

function apply() {
  const chosen = localStorage.getItem(KEY);
  useIsDark.setState(document.documentElement.classList.toggle("dark", chosen ? chosen === "dark" : system.matches));
}

apply();
system.addEventListener("change", apply);

export function ThemeSwitch() {
  const other = useIsDark() ? "light" : "dark";
  const choose = () => {
    localStorage.setItem(KEY, other);
    apply();
  };
  return <IconButton icon={other} label={`Switch to the ${other} theme`} onClick={choose} />;
}
