import { createRoot } from "react-dom/client";
import { Chat } from "./Chat";
import "./page.css";
import { followVisitor, visitorName } from "./visitor";

const root = createRoot(document.getElementById("root") as HTMLElement);
// The key leaves nothing of one person's chat, or of what they were typing, to the next.
followVisitor(() => root.render(<Chat key={visitorName()} />));
