#!/usr/bin/env node
// Starts the Sidedoor binary that npm installed for this platform.
import { accessSync, constants as access, readFileSync } from "node:fs";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const { name, optionalDependencies } = JSON.parse(readFileSync(new URL("package.json", import.meta.url)));
const platform = `${process.platform}-${process.arch}`;
const onWindows = process.platform === "win32";
const args = process.argv.slice(2);

function fail(message) {
  console.error(`sidedoor: ${message}`);
  process.exit(1);
}

function findBinary() {
  const wanted = `${name}-${platform}`;
  if (!(wanted in optionalDependencies)) {
    fail(`${name} has no binary for ${platform}; build one from a clone, with: go install .`);
  }
  let path;
  try {
    path = fileURLToPath(import.meta.resolve(`${wanted}/bin/sidedoor${onWindows ? ".exe" : ""}`));
    accessSync(path, access.X_OK);
  } catch (error) {
    fail(
      error.code === "EACCES"
        ? `${path} may not be run; give it the x permission, or install on a disk that is not mounted noexec`
        : `${wanted} is not installed; install ${name} again on this machine, with --include=optional`,
    );
  }
  return path;
}

// Windows cannot replace a process, so there Node stays as the binary's parent.
async function runAsChild(binary) {
  const { spawn } = await import("node:child_process");
  const child = spawn(binary, args, { stdio: "inherit" });
  // The console gives these to the child too. To send one again would end it at once, before it has cleaned up.
  for (const signal of ["SIGINT", "SIGBREAK", "SIGHUP"]) process.on(signal, () => {});
  process.on("SIGTERM", (signal) => child.kill(signal));
  child.on("error", (error) => fail(`cannot start ${binary} (${error.code}); install ${name} again`));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

const binary = findBinary();
if (!onWindows && !process.execve) fail(`Node ${process.versions.node} is too old; install Node 26 or later`);
if (onWindows) {
  await runAsChild(binary);
} else {
  process.execve(binary, [binary, ...args], process.env);
}
