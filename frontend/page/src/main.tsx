import { createRoot } from "react-dom/client";
import { discardKept } from "../../src/ui/useKept";
import { Chat } from "./Chat";
import "./page.css";
import { followVisitor, visitorName } from "./visitor";

const root = createRoot(document.getElementById("root") as HTMLElement);
let shown: string | undefined;

// Nothing of one person's chat, or of what they were typing, is left to the next.
followVisitor(() => {
  if (shown && shown !== visitorName()) discardKept(shown);
  shown = visitorName();
  root.render(<Chat key={shown} />);
});
