import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const BROWSER_GLOBALS = Object.fromEntries(
  "window document console crypto location localStorage addEventListener URL URLSearchParams"
    .split(" ")
    .map((name) => [name, "readonly"]),
);

export default defineConfig(
  { ignores: ["src/api/generated.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
  reactHooks.configs.flat.recommended,
  { files: ["page/public/*.js"], languageOptions: { sourceType: "script", globals: BROWSER_GLOBALS } },
  {
    rules: {
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: "Text stays text." },
      ],
    },
  },
);
