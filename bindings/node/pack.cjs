// Usage: node pack.cjs FOLDER
//
// Builds the package, and leaves its tarball in FOLDER. The tarball holds one platform's addon, so its
// name and its manifest state that platform, and npm refuses it on any other. The repository's manifest
// cannot, since an install from git builds for whatever machine it is on.
"use strict";

const { execSync } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const path = require("node:path");

require("./build.cjs");

const repository = path.resolve(__dirname, "../..");
const manifest = JSON.parse(fs.readFileSync(path.join(repository, "package.json"), "utf8"));
const { platform, arch } = process;
const addon = `bindings/node/testwake.${platform}-${arch}.node`;
const files = [
  ...manifest.files.filter((/** @type {string} */ it) => !it.endsWith(".node")),
  addon,
];
const { header } = /** @type {{ header: Record<string, unknown> }} */ (process.report.getReport());
const libc = platform === "linux" ? [header.glibcVersionRuntime ? "glibc" : "musl"] : undefined;

const staging = fs.mkdtempSync(path.join(tmpdir(), "testwake-"));
try {
  for (const name of [...files, "README.md", "LICENSE"]) {
    fs.cpSync(path.join(repository, name), path.join(staging, name), { recursive: true });
  }
  const stated = { ...manifest, files, scripts: undefined, os: [platform], cpu: [arch], libc };
  fs.writeFileSync(path.join(staging, "package.json"), JSON.stringify(stated, null, 2) + "\n");
  const packed = execSync("npm pack --loglevel warn", { cwd: staging, encoding: "utf8" }).trim();
  const tarball = path.join(process.argv[2], packed.replace(/\.tgz$/, `-${platform}-${arch}.tgz`));
  fs.cpSync(path.join(staging, packed), tarball);
  console.log(tarball);
} finally {
  fs.rmSync(staging, { recursive: true });
}
