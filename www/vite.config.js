import { defineConfig } from "vite";

const SITE = {
  rolldownOptions: {
    input: ["index.html", "src/service-worker.ts"],
    // A service worker reaches no higher than its own folder.
    output: { entryFileNames: ({ name }) => (name === "service-worker" ? "[name].js" : "assets/[name]-[hash].js") },
  },
};

// Not Vite's library mode, which would put the modules and the weights into the script as text.
const PACKAGE = {
  outDir: "lib",
  minify: false,
  rolldownOptions: {
    input: "src/protovox/index.ts",
    preserveEntrySignatures: "strict",
    output: { entryFileNames: "index.js" },
  },
};

export default defineConfig(({ mode }) => ({
  // Relative addresses let the site live under any path.
  base: "./",
  build: { assetsInlineLimit: 0, ...(mode === "package" ? PACKAGE : SITE) },
  worker: { format: "es" },
}));
