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
  entryNames: "[name]-[hash]", // so that a browser may keep each file, and the code compiled from it
  bundle: true,
  splitting: true,
  format: "esm",
  minify: true,
  target: "es2022",
  metafile: true,
});

const outputOf = (source) =>
  Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === source);
const [[script, { imports }], [style]] = ["src/main.tsx", "src/styles/index.css"].map(outputOf);
const url = (path) => `/assets/${basename(path)}`;
const tags = [
  `<link rel="stylesheet" href="${url(style)}" />`,
  `<script type="module" src="${url(script)}"></script>`,
  // Without these, the browser learns of the shared chunks only once it has read that script.
  ...imports
    .filter(({ kind }) => kind === "import-statement")
    .map(({ path }) => `<link rel="modulepreload" href="${url(path)}" />`),
];
const page = await readFile("static/index.html", "utf8");
const head = tags.map((tag) => `  ${tag}\n  `).join("");
await writeFile(`${folder}/index.html`, page.replace("</head>", `${head}</head>`));

// The licences of what is bundled go with it.
const packageOf = (path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [];
const notices = [];
for (const bundled of new Set(Object.keys(metafile.inputs).flatMap(packageOf))) {
  const licence = (await readdir(bundled)).find((name) => /^licen[sc]e/i.test(name));
  notices.push(`${bundled}\n\n${await readFile(`${bundled}/${licence}`, "utf8")}`);
}
await writeFile(`${folder}/assets/licences.txt`, notices.join("\n\n"));
