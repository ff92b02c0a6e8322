// Bundles the page: node build.mjs [FOLDER]
import { cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { build } from "esbuild";

const folder = process.argv[2] ?? "../src/onward/web/page";
await rm(folder, { recursive: true, force: true });
await cp("static", folder, { recursive: true });
const { metafile } = await build({
  entryPoints: { board: "src/main.tsx", style: "src/styles/index.css" },
  outdir: `${folder}/assets`,
  bundle: true,
  splitting: true,
  format: "esm",
  minify: true,
  target: "es2022",
  metafile: true,
});

// Without these links, the browser learns of the shared chunks only once it has read board.js.
const entry = Object.values(metafile.outputs).find((each) => each.entryPoint === "src/main.tsx");
const links = entry.imports
  .filter(({ kind }) => kind === "import-statement")
  .map(({ path }) => `  <link rel="modulepreload" href="/assets/${basename(path)}" />\n  `);
const page = await readFile("static/index.html", "utf8");
await writeFile(`${folder}/index.html`, page.replace("</head>", `${links.join("")}</head>`));

// The licences of what is bundled go with it.
const packageOf = (path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [];
const notices = [];
for (const bundled of new Set(Object.keys(metafile.inputs).flatMap(packageOf))) {
  const licence = (await readdir(bundled)).find((name) => /^licen[sc]e/i.test(name));
  notices.push(`${bundled}\n\n${await readFile(`${bundled}/${licence}`, "utf8")}`);
}
await writeFile(`${folder}/assets/licences.txt`, notices.join("\n\n"));
