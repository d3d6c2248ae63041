import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

// All that the public page needs is below /c/, so that a proxy can open that path alone.
export default defineConfig({
  base: "/c/_/",
  plugins: [react()],
  build: { outDir: "../../nodes/deepnode/server/canvas/page", emptyOutDir: true },
});
