import { createRoot } from "react-dom/client";
import { Chat } from "./Chat";
import "./page.css";

createRoot(document.getElementById("root") as HTMLElement).render(<Chat />);
