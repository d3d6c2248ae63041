import { DropdownMenu } from "radix-ui";
import { IconButton } from "./Button";
import { Icon } from "./Icon";
import type { IconName } from "./icons";

export interface MenuItem {
  icon: IconName;
  text: string;
  onSelect: () => void;
}

export function Menu({ label, items }: { label: string; items: MenuItem[] }) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>
        <IconButton icon="more" label={label} />
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align="end"
          sideOffset={4}
          className="floating z-30 max-h-96 max-w-80 min-w-48 overflow-y-auto p-1"
        >
          {items.map((item, index) => (
            <DropdownMenu.Item
              key={index}
              onSelect={item.onSelect}
              className="flex cursor-pointer items-center gap-2.5 rounded-lg px-2.5 py-1.5 text-sm outline-none data-highlighted:bg-sunken"
            >
              <Icon name={item.icon} className="text-muted" />
              <span className="flex-1 truncate">{item.text}</span>
            </DropdownMenu.Item>
          ))}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}
