// Builds the addon for this platform, and gathers what the package ships beside it.
// CTXFOLD_PROFILE names a Cargo profile other than release.
import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const profile = process.env.CTXFOLD_PROFILE ?? "release";
const messages = execFileSync(
  "cargo",
  ["build", "--locked", "--profile", profile, "--message-format", "json-render-diagnostics"],
  { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity },
);
const built = messages
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const [library] = built.findLast((it) => it.target?.kind.includes("cdylib")).filenames;
const addon = `ctxfold.${process.platform}-${process.arch}.node`;
// A process that has the old file loaded would crash if it were written over.
rmSync(addon, { force: true });
copyFileSync(library, addon);
copyFileSync("../../docs/node.md", "README.md");
for (const name of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(`../../${name}`, name);
