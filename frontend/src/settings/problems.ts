import type { Problem } from "../api/types";
import { sentence } from "../ui/format";

/** The server words some fixes for a file or a terminal. Here there are buttons for them. */
const FIXES: [RegExp, string][] = [
  [/Set \w+, or run 'deepnode credentials add.*/, "Add one in the model's settings."],
  [/Store one with: deepnode credentials.*/, "Add a key, or choose another."],
  [/Add an edge to it from a (\w+) node, with the label.*/, "Draw a line to it from a $1."],
  [/Add a 'trigger_chat' node.*/, "Add a Chat trigger."],
  [/Add a 'deep_agent' node.*/, "Add a Deep Agent after the trigger."],
  [/It needs 'enable_filesystem'.*/, "Turn Files on, or untick it."],
  [/It needs 'enable_todos'.*/, "Turn Planning on, or untick it."],
  [/It needs 'subagents'.*/, "Add a subagent, or untick it."],
  [/It needs 'enable_execute'.*/, "Turn Shell on, or untick it."],
  [/Turn 'enable_filesystem' on.*/, "Turn Files on, and keep them on disk."],
  [
    /(line \d+) is not valid Jinja2: .*?\. To keep/,
    "$1 has a {{ value }} that is unfinished or cannot be read. To keep",
  ],
  [/Add an edge to it from/, "Draw a line to it from"],
];

export const problemText = ({ message }: Problem) =>
  sentence(FIXES.reduce((text, [given, fix]) => text.replace(given, fix), message));
