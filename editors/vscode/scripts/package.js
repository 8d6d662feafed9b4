// Builds a `.vsix` with the server inside. `README.md` describes the flags.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { parseArgs } from "node:util";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const extension = path.dirname(import.meta.dirname);
const repository = path.resolve(extension, "../..");
/** Holds exactly what the package does. */
const stage = path.join(extension, "out/package");

const { values: flags } = parseArgs({
  options: {
    server: { type: "string" },
    target: { type: "string", default: `${process.platform}-${process.arch}` },
    out: { type: "string" },
  },
});

/** npm runs a script in its package's folder, but the user's paths start where they typed them. */
const fromCaller = (/** @type {string} */ file) => path.resolve(process.env.INIT_CWD ?? ".", file);
const program = flags.target.startsWith("win32") ? "warpsight.exe" : "warpsight";

function buildServer() {
  if (flags.target !== `${process.platform}-${process.arch}`) {
    throw new Error(`A package for ${flags.target} needs --server, with a server built for it.`);
  }
  execFileSync("cargo", ["build", "--locked", "--release", "--package", "warpsight"], {
    cwd: repository,
    stdio: "inherit",
  });
  return path.resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "release", program);
}

/** Bundles the extension, and gives the folders of the packages that went into it. */
async function bundle() {
  const { metafile } = await build({
    absWorkingDir: extension,
    entryPoints: ["src/extension.ts"],
    outfile: path.join(stage, "extension.cjs"),
    bundle: true,
    external: ["vscode"],
    platform: "node",
    target: "node20",
    metafile: true,
  });
  const packageFolder = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
  return new Set(
    Object.keys(metafile.inputs).flatMap((file) => packageFolder.exec(file)?.[0] ?? []),
  );
}

function licenceOf(/** @type {string} */ packageFolder) {
  const folder = path.join(extension, packageFolder);
  const file = fs.readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${packageFolder} has no licence to ship with it.`);
  return `# ${path.basename(folder)}\n\n${fs.readFileSync(path.join(folder, file), "utf8")}`;
}

const server = flags.server ? fromCaller(flags.server) : buildServer();

fs.rmSync(stage, { recursive: true, force: true });
fs.mkdirSync(path.join(stage, "server"), { recursive: true });
fs.copyFileSync(server, path.join(stage, "server", program));
fs.chmodSync(path.join(stage, "server", program), 0o755);
for (const name of ["package.json", "README.md", "icons", "language"]) {
  fs.cpSync(path.join(extension, name), path.join(stage, name), { recursive: true });
}
const licences = ["LICENSE-MIT", "LICENSE-APACHE"].map((name) =>
  fs.readFileSync(path.join(repository, name), "utf8"),
);
fs.writeFileSync(path.join(stage, "LICENSE.txt"), licences.join("\n\n"));
const notices = [...(await bundle())].map(licenceOf);
fs.writeFileSync(path.join(stage, "THIRD-PARTY-NOTICES.txt"), notices.join("\n\n"));
fs.writeFileSync(path.join(stage, ".vscodeignore"), ".vscodeignore\n");

await createVSIX({
  cwd: stage,
  packagePath: flags.out
    ? fromCaller(flags.out)
    : path.join(extension, `warpsight-${flags.target}.vsix`),
  target: flags.target,
  dependencies: false,
  allowMissingRepository: true,
});
