import type { ReactNode } from "react";
import { PageTitle } from "../inbox/PageTitle";
import { navigate } from "../route";
import { IconButton } from "./Button";
import logo from "./logo.svg";
import { ThemeSwitch } from "./ThemeSwitch";

interface Props {
  /** The first screen has none. */
  title?: string;
  actions: ReactNode;
  children: ReactNode;
}

/** The frame of the screens outside a workflow. */
export function Page({ title, actions, children }: Props) {
  return (
    <div className="mx-auto max-w-5xl px-4 pb-16 sm:px-6 2xl:max-w-7xl">
      <PageTitle text={title} />
      <header className="flex flex-wrap items-center gap-2 py-6">
        {title ? (
          <IconButton icon="back" label="All workflows" onClick={() => navigate({})} />
        ) : (
          <img src={logo} alt="" className="m-0.5 size-7" />
        )}
        <h1 className="mr-auto text-lg font-semibold tracking-tight">{title ?? "deepnode"}</h1>
        <ThemeSwitch />
        {actions}
      </header>
      {children}
    </div>
  );
}
