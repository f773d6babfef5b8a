// Makes the console one HTML file, whose policy lets only its own script and style run. Usage: bundle.mjs SOURCES PAGE
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { argv } from "node:process";

import { buildSync } from "esbuild";

const [sources, page] = argv.slice(2);
const licences = ["preact", "uplot"].map((name) => `${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
const { outputFiles } = buildSync({
  entryPoints: [`${sources}/main.tsx`],
  nodePaths: [resolve("node_modules")],
  banner: { js: `/*\n${licences.join("\n")}*/` },
  bundle: true,
  jsx: "automatic",
  jsxImportSource: "preact",
  minify: true,
  outdir: ".",
  target: "es2022",
  write: false,
});
const [script, style] = [".js", ".css"].map((ending) => outputFiles.find((file) => file.path.endsWith(ending)).text);
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const parts = {
  policy:
    `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; img-src data:; connect-src 'self'; ` +
    "base-uri 'none'; form-action 'none'",
  script,
  style,
};
writeFileSync(
  page,
  readFileSync(`${sources}/index.html`, "utf8").replace(/@(policy|script|style)@/g, (_, name) => parts[name]),
);
