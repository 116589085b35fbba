// Adds to the package what neither Vite nor tsc puts there: the types that come from Rust, and the terms.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";

for (const name of ["document", "compute", "train"]) {
  mkdirSync(`lib/types/pkg/${name}`, { recursive: true });
  const types = readFileSync(`pkg/${name}/protovox.d.ts`, "utf8");
  writeFileSync(`lib/types/pkg/${name}/protovox.d.ts`, `/// <reference lib="esnext.disposable" />\n${types}`);
}
copyFileSync("../LICENSE", "lib/LICENSE");
copyFileSync("../models/README.md", "lib/MODEL.md");
